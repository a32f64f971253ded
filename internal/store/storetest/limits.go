package storetest

import (
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
)

// brief is a shed with no return.
func brief(length time.Duration) request {
	return shed().params(`{"duty_percent":0,"resume_within":"0s"}`).lasting(length)
}

func switchOff() request { return named(aircon.SetMode).params(`{"mode":"off"}`) }

var limitPromises = promises{
	"ShedThatNoHomeCouldServeIsRefused": func(f *fixture) {
		for _, r := range []request{shed().lasting(5*time.Hour + 31*time.Minute), shed().emergency().lasting(25 * time.Hour)} {
			f.refused(errorOf(f.store.AcceptCommand(f.ctx, f.submission(r, 1))), fleet.ErrInvalid)
		}
		f.wantRecipients(f.send(shed().lasting(5*time.Hour+30*time.Minute), 1), 1)
		f.wantRecipients(f.send(shed().emergency().lasting(24*time.Hour), 2), 2)
	},

	"HoursCountReturnsAndOverlapsOnce": func(f *fixture) {
		f.send(shed().lasting(4*time.Hour), 1, 2)
		f.send(shed().lasting(4*time.Hour), 1)
		f.wait(10 * time.Hour)
		f.wantStates(f.send(brief(91*time.Minute), 1, 3), states{command.Limited: {1}, command.Queued: {3}})
		f.wantRecipients(f.send(brief(89*time.Minute), 1), 1)
		f.wait(19 * time.Hour)
		f.wantRecipients(f.send(brief(6*time.Hour), 2), 2)
	},

	"ScheduledShedsCountAgainstEarlierOnes": func(f *fixture) {
		f.send(brief(5*time.Hour).starting(f.now.Add(12*time.Hour)), 1)
		f.wantStates(f.send(brief(2*time.Hour), 1), states{command.Limited: {1}})
	},

	"RenewalCountsOnlyItsAddedTime": func(f *fixture) {
		f.hear(f.send(brief(4*time.Hour).keyed("k"), 1), command.Succeeded, 1)
		f.wait(3 * time.Hour)
		renewal := f.send(brief(3*time.Hour).keyed("k"), 1)
		f.wantRecipients(renewal, 1)
		f.hear(renewal, command.Succeeded, 1)
		f.wait(2 * time.Hour)
		f.wantStates(f.send(brief(2*time.Hour), 1), states{command.Limited: {1}})
	},

	"ShorteningPassesEveryLimit": func(f *fixture) {
		long := f.submission(brief(20*time.Hour).keyed("k"), 1)
		long.Limits = guard.Limits{PerDay: 24 * time.Hour}
		f.accept(long)
		f.wantRecipients(f.send(brief(10*time.Hour).keyed("k"), 1), 1)
	},

	"CanceledShedGivesItsHoursBackOnceTheDeviceHasHeard": func(f *fixture) {
		sent := f.send(brief(6*time.Hour), 1, 2)
		f.hear(sent, command.Succeeded, 1, 2)
		f.wait(time.Hour)
		f.cancel(sent)
		f.hear(f.list(store.CommandQuery{Limit: 1})[0], command.Succeeded, 1)
		f.wait(6 * time.Hour)
		f.wantStates(f.send(brief(4*time.Hour), 1, 2), states{command.Queued: {1}, command.Limited: {2}})
	},

	"OptOutHoldsForADayAgainstAllButAnEmergency": func(f *fixture) {
		first, other := f.send(shed(), 1, 2), f.send(shed(), 1)
		f.optOut(first, 1)
		f.wantRecipients(other)
		f.wait(23 * time.Hour)
		for _, r := range []request{shed(), switchOff().fromJob()} {
			sent := f.send(r, 1, 2)
			f.wantStates(sent, states{command.Limited: {1}, command.Queued: {2}})
			f.equal("limits", sent.Ledger.LimitedBy(), map[command.Limit]int{command.LimitOptOut: 1})
		}
		f.wantRecipients(f.send(plain(), 1), 1)
		f.wantRecipients(f.send(shed().emergency(), 1), 1)
		entries := must(f.store.ListAudit(f.ctx, store.AuditQuery{Limit: 9}))(f)
		f.equal("audit entries", len(entries), 1)
		f.equal("limits passed", string(entries[0].Details["devices"]), `{"opted_out":1}`)
		f.wait(time.Hour + time.Minute)
		f.wantRecipients(f.send(shed(), 1), 1)
	},

	"SurveyMissesNothingThatCameAfterIt": func(f *fixture) {
		earlier := f.send(shed(), 1)
		late := f.submission(brief(2*time.Hour).starting(f.now.Add(8*time.Hour)), 1, 2, 3)
		late.Survey = &commandrules.Survey{Verdict: guard.NewVerdict(), Through: earlier.Revision}
		f.optOut(earlier, 1)
		f.send(brief(5*time.Hour), 2)
		f.wantStates(f.accept(late), states{command.Limited: {1, 2}, command.Queued: {3}})
	},

	"ConcurrentShedsShareOneDay": func(f *fixture) {
		sheds := make([]*command.Record, 6)
		f.ok(errors.Join(together(len(sheds), func(i int) (err error) {
			sheds[i], err = f.store.AcceptCommand(f.ctx, f.submission(brief(2*time.Hour).starting(f.now.Add(time.Duration(i+1)*3*time.Hour)), 1))
			return err
		})...))
		queued := 0
		for _, sent := range sheds {
			queued += sent.Ledger.Counts()[command.Queued]
		}
		f.equal("sheds let through", queued, 3)
	},

	"LoopOfShedsLeavesFewToCancel": func(f *fixture) {
		for range 2 * guard.MaxCurtailing {
			f.wait(time.Second)
			f.send(shed(), 1)
		}
		restore := f.send(named(aircon.Restore), 1)
		changes, _ := f.changes(restore.Revision)
		f.equal("sheds withdrawn, and their cancels", len(changes), 2*guard.MaxCurtailing)
	},

	"SettingThatStopsManyHomesCoolingNeedsTheRightAndAlerts": func(f *fixture) {
		wide, narrow := f.submission(switchOff(), 1, 2), f.submission(switchOff(), 1)
		wide.Command.SentBy.NoSettings, narrow.Command.SentBy.NoSettings = true, true
		f.refused(errorOf(f.store.AcceptCommand(f.ctx, wide)), fleet.ErrForbidden)
		f.accept(narrow)
		f.send(named(aircon.SetTarget).params(`{"target_c":24}`), 1, 2)
		f.wantAlerts(store.AlertQuery{})
		sent := f.send(switchOff(), 1, 2)
		f.equal("command", f.wantAlerts(store.AlertQuery{}, " cooling_stopped 1")[0].Command, sent.ID)
	},
}
