package migrate

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// notMoved names what a cluster has no use for.
var notMoved = []string{
	"fleet.db:slots",     // nodes claim them afresh
	"presence.db:online", // devices connect afresh
	"readings/rollups.db:feed",
	"fleet.db:meta/clock", // it is found again from the audit log and the readings
}

// coreKinds lists all that a bolt.Store holds, in the order of moving. A new kind
// of data needs a line here: how to read it, write it and read it back, and its
// buckets. For a small one, listed and singly adapt the store's usual methods.
func coreKinds(from *bolt.Store, to *postgres.Store) []kind {
	return []kind{
		moved("counters", from.WalkStanding, to.RestoreStanding, to.WalkStanding,
			"fleet.db:meta/exempt", "fleet.db:meta/owed", "fleet.db:meta/job_switch"),
		moved("users", from.WalkUsers, to.RestoreUsers, to.WalkUsers,
			"fleet.db:users"),
		moved("credentials", from.WalkCredentials, to.RestoreCredentials, to.WalkCredentials,
			"fleet.db:credentials", "fleet.db:credential_index"),
		moved("audit entries", from.WalkAudit, to.RestoreAudit, to.WalkAudit,
			"fleet.db:audit", "fleet.db:audit_by_user"),
		moved("devices", devicesIn(from), to.RestoreDevices, devicesIn(to),
			"fleet.db:devices", "fleet.db:device_changes", "fleet.db:imports"),
		moved("allow-list entries", from.WalkAllowList, to.SaveAllowEntries, to.WalkAllowList,
			"fleet.db:allow_list"),
		moved("activation codes", from.WalkActivations, singly(to.AddActivation), to.WalkActivations,
			"fleet.db:activations"),
		moved("traces", from.WalkTraces, to.RestoreTraces, to.WalkTraces,
			"presence.db:traces"),
		moved("counts of flagged messages", from.WalkFlags, to.AddFlags, to.WalkFlags,
			"presence.db:flags"),
		moved("MQTT sessions", from.WalkSessions, to.SaveSessions, to.WalkSessions,
			"presence.db:mqtt_sessions"),
		moved("spooled batches of readings", from.WalkSpool, singly(func(ctx context.Context, batch store.SpooledBatch) error {
			return to.AddToSpool(ctx, batch, math.MaxInt64)
		}), to.WalkSpool, "spool.db:spool", "spool.db:spool_sizes"),
		moved("commands", from.WalkCommands, to.RestoreCommands, to.WalkCommands,
			"fleet.db:commands", "fleet.db:ledgers", "fleet.db:command_index"),
		moved("replies", from.WalkRemarks, to.RestoreRemarks, to.WalkRemarks,
			"fleet.db:remarks"),
		moved("jobs", from.WalkJobs, to.RestoreJobs, to.WalkJobs,
			"fleet.db:jobs", "fleet.db:job_names", "fleet.db:job_changes", "fleet.db:job_heads"),
		moved("job versions", from.WalkJobVersions, to.RestoreJobVersions, to.WalkJobVersions,
			"fleet.db:job_versions"),
		moved("job values", from.WalkJobValues, to.RestoreJobValues, to.WalkJobValues,
			"fleet.db:job_values"),
		moved("runs", from.WalkRuns, to.RestoreRuns, to.WalkRuns,
			"fleet.db:runs", "fleet.db:open_runs"),
		moved("run requests", from.WalkRunRequests, to.RestoreRunRequests, to.WalkRunRequests,
			"fleet.db:run_requests"),
		moved("alerts", from.WalkAlerts, to.RestoreAlerts, to.WalkAlerts,
			"fleet.db:alerts", "fleet.db:latest_alerts", "fleet.db:alerts_to_post"),
		moved("service instances", instancesIn(from), singly(to.SaveInstance), instancesIn(to),
			"fleet.db:instances"),
		moved("events", from.WalkEvents, to.RestoreEvents, to.WalkEvents,
			"fleet.db:events", "fleet.db:open_events", "fleet.db:event_keys"),
		moved("event reports", from.WalkEventReports, to.RestoreEventReports, to.WalkEventReports,
			"fleet.db:event_reports"),
	}
}

// devicesIn leaves out imports that were never published, and so never acknowledged.
func devicesIn(s store.Devices) walk[device.Device] {
	return func(ctx context.Context, yield func(device.Device) error) error {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		_, err := s.DeviceChanges(ctx, 0, func(batch []device.Device) {
			if err := each(batch, yield); err != nil {
				stop(err)
			}
		})
		return cmp.Or(context.Cause(ctx), err)
	}
}

func instancesIn(s store.Instances) walk[job.Instance] {
	return listed(func(ctx context.Context) ([]job.Instance, error) { return s.Instances(ctx, "", time.Unix(0, 0)) })
}
