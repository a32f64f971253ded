package storetest

import (
	"errors"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

var feedPromises = promises{
	"FeedHasAcceptancesAndWithdrawalsInOrder": func(f *fixture) {
		a, b := f.send(plain(), 1), f.send(shed(), 1)
		live, start, err := f.store.LiveCommands(f.ctx)
		f.ok(err)
		f.equal("live commands", len(live), 2)
		f.equal("their revision", start, b.Revision)

		c := f.send(plain(), 1)
		a = f.cancel(a)
		changes, latest := f.changes(start)
		f.equal("changes", changes, []*command.Record{c, a})
		f.equal("revision", latest, a.Revision)

		f.hear(b, command.Succeeded, 1)
		f.wait(time.Hour)
		f.expire()
		changes, still := f.changes(latest)
		f.equal("changes from receipts and expiry", len(changes), 0)
		f.equal("revision", still, latest)
	},

	"FeedCarriesAWithdrawalAndItsCancel": func(f *fixture) {
		sent := f.send(shed(), 0, 1)
		f.exempt(f.newDevices(1)...) // which also frees it from the return
		changes, _ := f.changes(sent.Revision)
		f.equal("changes", seqsOf(changes...), []command.Seq{sent.Seq, sent.Seq + 1, sent.Seq + 2})
		f.equal("recipients", changes[0].Recipients().ToArray(), numbers{1})
	},

	"FeedSkipsNothingUnderConcurrentWriters": func(f *fixture) {
		const writers, each = 6, 15
		submission := f.submission(plain(), 1, 2)
		f.ok(errors.Join(together(writers+1, func(i int) (err error) {
			if i == writers {
				return f.follow(writers * each)
			}
			for n := 0; n < each && err == nil; n++ {
				_, err = f.store.AcceptCommand(f.ctx, submission)
			}
			return err
		})...))
	},

	"ChangedWakesForDevicesCommandsAndSlots": func(f *fixture) {
		devices := f.newDevices(2)
		id := f.stage(devices[1])
		sent := f.send(plain(), 1)
		for name, change := range map[string]func(){
			"save":    func() { f.save(devices[0]) },
			"publish": func() { f.publish(id) },
			"send":    func() { f.send(plain(), 1) },
			"cancel":  func() { f.cancel(sent) },
			"claim":   func() { f.claim("a", lease(1, 0)) },
		} {
			changed := f.store.Changed()
			change()
			select {
			case <-changed:
			default:
				f.Errorf("%s woke nobody", name)
			}
		}
	},
}

// follow reads the feed as a node does, and wants every seq up to last, in order.
func (f *fixture) follow(last command.Seq) error {
	var after fleet.Revision
	for next := command.Seq(1); ; {
		changed := f.store.Changed()
		records, latest, err := f.store.CommandChanges(f.ctx, after)
		if err != nil {
			return err
		}
		for _, record := range records {
			if record.Seq != next || record.Revision > latest {
				return fmt.Errorf("got seq %d at revision %d, want seq %d by revision %d", record.Seq, record.Revision, next, latest)
			}
			next++
		}
		if after = latest; next > last {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(time.Minute):
			return fmt.Errorf("seq %d never came", next)
		}
	}
}
