package store

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// These types carry state that no other operation shows from one store to
// another. Package migrate compares them as JSON, which must show all of each.

// Standing is where a store's counters and jobs stand, and the sets of which it has one.
type Standing struct {
	Counters
	JobFeed
	Heads        map[string]JobHead
	Exempt, Owed []fleet.DeviceNumber
}

func (s *Store) Standing(ctx context.Context) (Standing, error) {
	return read(ctx, s, func(r Reader) (Standing, error) {
		counters, countersErr := r.Counters()
		feed, feedErr := r.JobFeed()
		jobs, jobsErr := jobIDs(r, table.Index{})
		heads, headsErr := r.JobHeads(jobs)
		exempt, exemptErr := r.Exempt()
		owed, owedErr := r.Owed()
		if err := cmp.Or(countersErr, feedErr, jobsErr, headsErr, exemptErr, owedErr); err != nil {
			return Standing{}, err
		}
		return Standing{*counters, feed, heads, exempt.ToArray(), owed.ToArray()}, nil
	})
}

// SetStanding is for a store that has just been given another's tables.
func (tx Tx) SetStanding(standing Standing) error {
	counters, err := tx.Counters()
	if err != nil {
		return err
	}
	*counters = standing.Counters
	through := make(map[string]time.Time)
	for id, head := range standing.Heads {
		through[id], err = head.Through, cmp.Or(err, tx.NoteEdit(id, head.Revision))
	}
	return cmp.Or(err, tx.SaveProgress(through, nil), tx.SaveJobFeed(standing.JobFeed),
		tx.SaveExempt(roaring.BitmapOf(standing.Exempt...)), tx.SaveOwed(roaring.BitmapOf(standing.Owed...)))
}

// A WholeRecord is a record whose JSON includes its ledger.
type WholeRecord struct{ *command.Record }

func (r WholeRecord) MarshalJSON() ([]byte, error) {
	ledger, err := r.Ledger.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return json.Marshal([]any{r.Record, ledger})
}

// A CommandRemark is what one device said of one command.
type CommandRemark struct {
	Command command.Seq
	Device  fleet.DeviceNumber
	Remark  command.Remark
}

// A DeviceTrace is one device's events.
type DeviceTrace struct {
	Device fleet.DeviceNumber
	Events []device.TraceEvent
}
