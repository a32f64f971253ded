package storetest

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (r request) staged(plan command.RolloutPlan) request { r.Rollout = &plan; return r }

// hundred is an audience in which one device is one percent.
func hundred() []fleet.DeviceNumber {
	devices := roaring.New()
	devices.AddRange(0, 100)
	return devices.ToArray()
}

// pass lets time go by, with the upkeep that a node does meanwhile.
func (f *fixture) pass(d time.Duration) {
	f.Helper()
	for end := f.now.Add(d); f.now.Before(end); {
		f.expire()
		f.wait(250 * time.Millisecond)
	}
}

func (f *fixture) queued(r *command.Record) []fleet.DeviceNumber {
	return f.stored(r).Ledger.In(command.Queued).ToArray()
}

func (f *fixture) wantRollout(r *command.Record, status command.RolloutStatus, held int) {
	f.Helper()
	stored := f.stored(r)
	f.equal("status", stored.Progress.Status, status)
	f.equal("held", stored.Ledger.Counts()[command.Held], held)
}

func (f *fixture) steer(r *command.Record, action command.RolloutAction) {
	f.Helper()
	must(f.store.SteerRollout(f.ctx, r.ID, action, f.now))(f)
}

// strict stops at the first failure, and gives a device 2 seconds.
func strict(waves ...float64) command.RolloutPlan {
	return command.RolloutPlan{Waves: waves, Deadline: fleet.Duration(2 * time.Second), MaxFailedPercent: new(0.0)}
}

func (f *fixture) connect(devices ...fleet.DeviceNumber) {
	f.Helper()
	must(f.store.ClaimSlots(f.ctx, "a", []fleet.Lease{{Slot: 1}}))(f)
	f.ok(f.store.SavePresence(f.ctx, "a", roaring.BitmapOf(devices...), nil))
}

// sendOnline sends to a hundred devices that are all connected.
func (f *fixture) sendOnline(r request) *command.Record {
	f.Helper()
	f.connect(hundred()...)
	return f.send(r, hundred()...)
}

func (f *fixture) wantStopAlert(r *command.Record) {
	f.Helper()
	alerts := must(f.store.ListAlerts(f.ctx, store.AlertQuery{Limit: 10}))(f)
	f.equal("alerts", len(alerts), 1)
	f.equal("alert", []any{alerts[0].Kind, alerts[0].Command, alerts[0].Count}, []any{command.AlertRolloutStopped, r.ID, 1})
}

var rolloutPromises = promises{
	"OnlineDevicesThatFallSilentStopARolloutUntilForgiven": func(f *fixture) {
		sent := f.sendOnline(plain().staged(strict(10, 20)))
		first := f.queued(sent)
		f.connect(roaring.AndNot(roaring.BitmapOf(hundred()...), roaring.BitmapOf(first...)).ToArray()...)
		f.pass(2 * time.Second)
		f.wantRollout(sent, command.RolloutRunning, 90)
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutStopped, 90)
		f.wantStopAlert(sent)

		f.steer(sent, command.ResumeRollout)
		f.hear(sent, command.Failed, first[0])
		f.hear(sent, command.Succeeded, first[1:]...)
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutRunning, 80)
		f.hear(sent, command.Succeeded, f.queued(sent)[1:]...)
		f.pass(2 * time.Second)
		f.wantRollout(sent, command.RolloutStopped, 80)
		f.equal("overdue", f.stored(sent).Progress.Overdue, 1)
	},

	"OfflineDevicesAreNoFailures": func(f *fixture) {
		sent := f.send(plain().staged(strict(10)), hundred()...)
		f.pass(6 * time.Second)
		f.wantRollout(sent, command.RolloutEnded, 0)
	},

	"LastWaveThatOnlyRunsStopsUntilCanceled": func(f *fixture) {
		sent := f.sendOnline(plain().staged(strict(100)))
		f.hear(sent, command.Running, hundred()...)
		f.pass(3 * time.Second)
		f.wantRollout(sent, command.RolloutStopped, 0)
		f.wantStopAlert(sent)
		f.cancel(sent)
		f.wantLive()
	},

	"LastWaveThatFailsAtOnceStopsUntilItExpires": func(f *fixture) {
		sent := f.sendOnline(plain().staged(strict(100)))
		f.hear(sent, command.Failed, hundred()...)
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutStopped, 0)
		f.wait(time.Hour)
		f.expire()
		f.wantLive()
		f.wantStopAlert(sent)
	},

	"SilenceIsJudgedThoughTheCommandExpiresFirst": func(f *fixture) {
		sent := f.sendOnline(plain().ttl(time.Second).staged(strict(10)))
		f.pass(3 * time.Second)
		f.wantStopAlert(sent)
		f.wantLive()
	},

	"DeadlineRunsFromTheStart": func(f *fixture) {
		sent := f.sendOnline(plain().starting(f.now.Add(3 * time.Second)).staged(strict(10)))
		f.pass(5 * time.Second)
		f.wantRollout(sent, command.RolloutRunning, 90)
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutStopped, 90)
	},

	"SilenceStopsNoEmergencyOrRestore": func(f *fixture) {
		plan := strict(10)
		plan.MaxFailedPercent = new(20.0)
		for _, r := range []request{shed().emergency(), named(aircon.Restore)} {
			sent := f.sendOnline(r.staged(plan))
			f.hear(sent, command.Failed, f.queued(sent)[0])
			f.pass(6 * time.Second)
			f.wantRollout(sent, command.RolloutEnded, 0)
		}
	},

	"LatecomerHasAWholeDeadline": func(f *fixture) {
		sent := f.send(plain().staged(strict(10)), hundred()...)
		f.pass(time.Second)
		f.hear(sent, command.Delivered, f.queued(sent)[0])
		f.pass(2 * time.Second)
		f.wantRollout(sent, command.RolloutRunning, 90)
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutStopped, 90)
	},

	"SilenceStopsASlowWaveBeforeItsEnd": func(f *fixture) {
		plan := strict()
		plan.PerSecond = 1
		sent := f.sendOnline(plain().staged(plan))
		f.pass(4 * time.Second)
		f.wantRollout(sent, command.RolloutStopped, 98)
	},

	"TimeWithNoServerIsNotHeldAgainstDevices": func(f *fixture) {
		sent := f.sendOnline(plain().staged(strict(10)))
		f.wait(time.Minute)
		f.pass(2 * time.Second)
		f.wantRollout(sent, command.RolloutRunning, 90)
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutStopped, 90)
	},

	"EachWaveWaitsForTheLastOnesAnswersAndThePause": func(f *fixture) {
		sent := f.send(plain().staged(command.RolloutPlan{Waves: []float64{1, 10}, Pause: fleet.Duration(3 * time.Second)}), hundred()...)
		f.pass(5 * time.Second)
		f.wantRollout(sent, command.RolloutRunning, 99)

		_, before := f.changes(0)
		f.hear(sent, command.Succeeded, f.queued(sent)...)
		f.pass(3 * time.Second)
		f.wantRollout(sent, command.RolloutRunning, 99)
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutRunning, 90)
		news, _ := f.changes(before)
		f.equal("recipients in the feed", news[0].Recipients().ToArray(), f.queued(sent))

		f.hear(sent, command.Succeeded, f.queued(sent)...)
		f.pass(4 * time.Second)
		f.hear(sent, command.Succeeded, f.queued(sent)...)
		f.wantRollout(sent, command.RolloutEnded, 0)
		f.wantLive()
	},

	"OfflineDevicesHoldAWaveUpOnlyUntilTheDeadline": func(f *fixture) {
		sent := f.send(plain().staged(command.RolloutPlan{Waves: []float64{10}, Deadline: fleet.Duration(3 * time.Second)}), hundred()...)
		f.pass(3 * time.Second)
		f.wantRollout(sent, command.RolloutRunning, 90)
		f.pass(time.Second)
		f.wantRecipients(sent, hundred()...)
	},

	"RateLimitsTheRelease": func(f *fixture) {
		sent := f.send(plain().staged(command.RolloutPlan{PerSecond: 7}), hundred()...)
		f.pass(3 * time.Second)
		f.wantRollout(sent, command.RolloutRunning, 100-3*7)
	},

	"FailuresStopARolloutUntilAPersonResumesIt": func(f *fixture) {
		sent := f.send(plain().staged(command.RolloutPlan{Waves: []float64{10}, MaxFailedPercent: new(20.0)}), hundred()...)
		f.pass(time.Second)
		wave := f.queued(sent)
		f.hear(sent, command.Failed, wave[:2]...)
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutRunning, 90)
		f.hear(sent, command.Failed, wave[2])
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutStopped, 90)
		f.wantRecipients(sent) // not even the rest of the wave

		f.steer(sent, command.ResumeRollout)
		f.wantRecipients(sent, wave[3:]...)
		f.hear(sent, command.Succeeded, wave[3:]...)
		f.pass(time.Second)
		f.wantRollout(sent, command.RolloutRunning, 0)
	},

	"SilentDevicesDoNotDiluteTheFailures": func(f *fixture) {
		plan := command.RolloutPlan{Waves: []float64{10}, Deadline: fleet.Duration(time.Second), MaxFailedPercent: new(20.0)}
		sent := f.send(plain().staged(plan), hundred()...)
		f.hear(sent, command.Failed, f.queued(sent)[0])
		f.pass(2 * time.Second)
		f.wantRollout(sent, command.RolloutStopped, 90)
	},

	"PausedRolloutReleasesNothingAndStillExpires": func(f *fixture) {
		sent := f.send(plain().ttl(time.Minute).staged(command.RolloutPlan{PerSecond: 10}), hundred()...)
		f.steer(sent, command.PauseRollout)
		f.pass(2 * time.Second)
		f.wantRollout(sent, command.RolloutPaused, 90)
		f.wait(time.Minute)
		f.expire()
		f.wantStates(sent, states{command.Expired: hundred()})
		f.refused(errorOf(f.store.SteerRollout(f.ctx, sent.ID, command.ResumeRollout, f.now)), fleet.ErrConflict)
	},

	"AbortLeavesTheDevicesThatActed": func(f *fixture) {
		sent := f.send(shed().staged(command.RolloutPlan{Waves: []float64{10}}), hundred()...)
		acted := f.queued(sent)[:4]
		f.hear(sent, command.Succeeded, acted...)
		f.steer(sent, command.AbortRollout)
		f.steer(sent, command.AbortRollout)
		f.wantRollout(sent, command.RolloutAborted, 0)
		f.equal("canceled", f.stored(sent).Ledger.Counts()[command.Canceled], 96)
		f.wantRecipients(sent, acted...)
	},

	"StagedRestoreWithdrawsEarlierShedsWaveByWave": func(f *fixture) {
		earlier := f.send(shed(), hundred()...)
		restore := f.send(named(aircon.Restore).staged(command.RolloutPlan{Waves: []float64{10}}), hundred()...)
		f.equal("still shed", f.stored(earlier).Recipients().GetCardinality(), uint64(90))
		later := f.send(shed(), hundred()...)
		f.hear(restore, command.Succeeded, f.queued(restore)...)
		f.pass(time.Second)
		f.wantRecipients(earlier)
		f.wantRecipients(later, hundred()...)
	},

	"RolloutThatCannotFinishInTimeIsRefused": func(f *fixture) {
		f.refused(errorOf(f.store.AcceptCommand(f.ctx, f.submission(plain().ttl(time.Minute).staged(command.RolloutPlan{PerSecond: 1}), hundred()...))), fleet.ErrInvalid)
	},
}
