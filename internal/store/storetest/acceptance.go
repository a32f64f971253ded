package storetest

import (
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

var acceptancePromises = promises{
	"CommandComesBackWhole": func(f *fixture) {
		older := f.send(shed().keyed("peak é"), 1)
		target := fleet.Target{Devices: []string{"a", "nul\x00"}, Feeder: new("<north>"), All: true}
		request := shed().emergency().keyed("peak é").to(target).starting(f.now.Add(time.Minute)).ttl(time.Hour + time.Nanosecond)
		submission := f.submission(request, 1, 4_000_000_000)
		submission.IdempotencyKey, submission.Fingerprint = "key", "print"
		sent := f.accept(submission)

		want := submission.Command
		want.ID, want.Seq = sent.ID, 2
		want.Replaces = command.Predecessor{ID: older.ID, Priority: command.Normal, ActiveUntil: older.EndsAt}
		f.equal("command", sent.Command, want)
		f.equal("stored record", f.stored(sent), sent)
		f.wantStates(sent, states{command.Queued: {1, 4_000_000_000}})
	},

	"ParamsAndResultsAreKeptByteForByte": func(f *fixture) {
		for _, text := range []string{
			`{"z":1,"a":1.50,"a":12345678901234567890123,"e":1e999999}`,
			`"\u0000 \ud800 <&> \/ \u00e9 é` + "\u2028\"", `[]`, `false`,
		} {
			sent := f.send(plain().params(text), 1)
			f.equal("params", string(f.stored(sent).Params), text)
			f.record(command.Receipt{CommandID: sent.ID, Device: 1, State: command.Succeeded, Remark: command.Remark{Result: []byte(text)}})
			f.equal("result", string(f.remarks(sent, 1)[1].Result), text)
		}
	},

	"BroadcastAccountsForEveryDevice": func(f *fixture) {
		sent := f.send(plain(), firstNumbers(250_000)...)
		f.hear(sent, command.Succeeded, 0, 70_000, 249_999)
		counts := f.stored(sent).Ledger.Counts()
		f.equal("total, queued and succeeded", []int{counts.Total(), counts[command.Queued], counts[command.Succeeded]}, []int{250_000, 249_997, 3})
	},

	"RepeatOfAnIdempotencyKeyGetsTheFirstCommand": func(f *fixture) {
		submission := f.submission(shed().keyed("peak"), 1)
		submission.IdempotencyKey, submission.Fingerprint = "key", "print"
		ids := make([]string, 8)
		f.ok(errors.Join(together(len(ids), func(i int) error {
			record, err := f.store.AcceptCommand(f.ctx, submission)
			if err == nil {
				ids[i] = record.ID
			}
			return err
		})...))
		first := must(f.store.CommandByIdempotencyKey(f.ctx, "key"))(f)
		f.equal("ids", slices.Compact(ids), []string{first.ID})
		f.equal("commands", seqsOf(f.list(store.CommandQuery{Limit: 10})...), seqsOf(first))

		f.cancel(first)
		f.equal("id once it has finished", f.accept(submission).ID, first.ID)
	},

	"IdempotencyKeyRefusesADifferentRequest": func(f *fixture) {
		submission := f.submission(plain(), 1)
		submission.IdempotencyKey, submission.Fingerprint = "key", "print"
		first := f.accept(submission)
		submission.Fingerprint = "other"
		f.refused(errorOf(f.store.AcceptCommand(f.ctx, submission)), fleet.ErrConflict)
		f.wantLive(first)
	},

	"FullMailboxTakesOnlyEmergenciesBroadcastsAndReplacements": func(f *fixture) {
		first := f.send(plain(), 1)
		f.send(plain().keyed("own"), 1)
		f.send(plain().keyed("shared"), 1, 2)
		for range command.MaxWaiting - 2 {
			f.send(plain(), 1)
		}
		wantFull := func(r request) {
			f.Helper()
			f.refused(errorOf(f.store.AcceptCommand(f.ctx, f.submission(r, 1))), fleet.ErrOverLimit)
		}
		wantFull(plain())
		wantFull(plain().keyed("shared"))
		f.send(plain(), 2)
		f.send(plain(), 1, 2)
		f.send(plain().keyed("own"), 1)

		f.hear(first, command.Delivered, 1)
		wantFull(plain())
		f.hear(first, command.Succeeded, 1)
		f.send(plain(), 1)
		wantFull(plain())
		f.send(plain().emergency(), 1)

		f.wait(time.Hour)
		f.expire() // many batches
		f.wantLive()
		last := f.send(plain(), 1)
		f.ok(f.store.PruneCommands(f.ctx, f.now.Add(time.Second)))
		f.equal("commands after pruning", seqsOf(f.list(store.CommandQuery{Limit: 10})...), seqsOf(last))
	},
}
