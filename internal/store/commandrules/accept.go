package commandrules

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// Accept passes a command through the guard and stores it, along with all that it replaces or
// withdraws. It refuses before it writes, so the transaction may go on after a fleet.Refusal.
func Accept(tx Tx, s Submission) (*command.Record, error) {
	if s.Lease != nil {
		if err := tx.CheckLeases(*s.Lease); err != nil {
			return nil, err
		}
	}
	if s.IdempotencyKey != "" {
		earlier, err := tx.ByIdempotencyKey(s.IdempotencyKey)
		if err != nil {
			return nil, err
		}
		if earlier != nil {
			return earlier, earlier.CheckRepeat(s.Fingerprint)
		}
	}

	verdict, err := judge(tx, &s)
	if err != nil {
		return nil, err
	}
	exempt := roaring.New()
	if !s.Command.ReachesExempt() {
		if exempt, err = tx.Exempt(); err != nil {
			return nil, err
		}
	}
	record := &command.Record{Command: s.Command, IdempotencyKey: s.IdempotencyKey, Fingerprint: s.Fingerprint}
	if record.Ledger, err = s.Case().Admit(verdict.Verdict, exempt); err != nil {
		return nil, err
	}
	if err := record.BeginRollout(); err != nil {
		return nil, err
	}
	if err := record.NoteOnline(tx.Online); err != nil {
		return nil, err
	}
	older, err := replacedBy(tx, record)
	if err != nil {
		return nil, err
	}
	if err := checkReplacement(record, older); err != nil {
		return nil, err
	}
	if err := checkMailboxRoom(tx, record, older); err != nil {
		return nil, err
	}

	now := record.CreatedAt
	recalls, err := supersede(tx, older, record, now)
	if err != nil {
		return nil, err
	}
	if err := insert(tx, record, now); err != nil {
		return nil, err
	}
	if err := explainOptOuts(tx, record, record.Ledger.OptedOut()); err != nil {
		return nil, err
	}
	if err := sendRecalls(tx, recalls, now); err != nil {
		return nil, err
	}
	if err := report(tx, &s, record, verdict); err != nil {
		return nil, err
	}
	return record, takeEffect(tx, record, record.Ledger.In(command.Queued), now)
}

// replacedBy returns the live command that has next's replace key, or nil.
func replacedBy(tx Tx, next *command.Record) (*command.Record, error) {
	if next.ReplaceKey == "" {
		return nil, nil
	}
	return tx.ByReplaceKey(next.ReplaceKey)
}

// checkReplacement keeps a sender who may send no emergency from ending one.
func checkReplacement(record, older *command.Record) error {
	if older == nil {
		return nil
	}
	return older.Priority.Allow(record.SentBy, "replacing an emergency")
}

func checkMailboxRoom(tx Tx, record, older *command.Record) error {
	device := record.Facets().WaitingFor
	if device == nil || record.Priority == command.Emergency {
		return nil
	}
	if older != nil {
		if freed := older.Facets().WaitingFor; freed != nil && *freed == *device {
			return nil
		}
	}
	waiting, err := tx.CountWaiting(*device)
	if err == nil && waiting >= command.MaxWaiting {
		return fleet.OverLimitf("%d commands already wait for this device; cancel some, or wait until it answers", waiting)
	}
	return err
}

// supersede puts next in the place of older, if there is one.
func supersede(tx Tx, older, next *command.Record, now time.Time) ([]command.Recall, error) {
	if older == nil {
		return nil, nil
	}
	next.InheritOptOuts(older)
	recalls := append(older.Expire(now), older.Supersede(next, now)...)
	return recalls, announce(tx, older, now)
}

func insert(tx Tx, record *command.Record, now time.Time) (err error) {
	// Version 7 ids rise with time, which keeps their index compact.
	record.ID = uuid.Must(uuid.NewV7()).String()
	if record.Seq, err = tx.NextSeq(); err != nil {
		return err
	}
	if record.Revision, err = tx.NextRevision(); err != nil {
		return err
	}
	record.AdvanceRollout(now)
	record.Finish(now)
	return tx.Insert(record)
}
