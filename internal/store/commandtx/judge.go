package commandtx

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/guard"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/alerttx"
)

// AlertCoolingStopped is raised when a setting with no end stops the cooling of more than one home.
const AlertCoolingStopped fleet.AlertKind = "cooling_stopped"

// An emergency is judged only for the audit log, and must not wait for
// that. It looks at this many sheds, a wide one counting for several.
const (
	emergencyBudget = 256
	wideCost        = 16
)

// A judgment is a verdict, which for an emergency may rest on only a part of the history.
type judgment struct {
	*guard.Verdict
	spent int
}

// Judge returns the guard's verdict on a case, as of some history.
func Judge(h History, c guard.Case) (*guard.Verdict, error) {
	return judgeBy(h, c, func(*fleet.Record) bool { return true })
}

// judgeBy weighs the sheds, latest first, for as long as it can afford them.
func judgeBy(h History, c guard.Case, afford func(*fleet.Record) bool) (*guard.Verdict, error) {
	if !c.NeedsHistory() {
		return guard.NewVerdict(), nil
	}
	var failed error
	query := store.TraitQuery{Trait: fleet.Curtails, Near: Near(c.Concerned(MaxNear)), Since: c.Since()}
	verdict, err := weigh(h, c, func(yield func(*fleet.Record) bool) {
		for shed := range Search(h, query, &failed) {
			if !afford(shed) || !yield(shed) {
				return
			}
		}
	})
	return verdict, cmp.Or(failed, err)
}

func weigh(h History, c guard.Case, sheds iter.Seq[*fleet.Record]) (verdict *guard.Verdict, err error) {
	// Few cases turn on who is online, and that is a large set to read.
	online := sync.OnceValue(func() *roaring.Bitmap {
		online, failed := h.Online()
		if failed != nil {
			err, online = failed, roaring.New()
		}
		return online
	})
	verdict = guard.Judge(c, sheds, online)
	return verdict, err
}

// judge does no more of the guard's work inside the transaction than it must.
func judge(tx Tx, s *store.Submission) (j judgment, err error) {
	c := s.Case()
	switch {
	case s.Survey != nil:
		j.Verdict, err = catchUp(tx, c, s.Survey)
	case c.Command.Priority == fleet.Emergency && c.Command.Trait() != fleet.Restores:
		if c.Audience.GetCardinality() > MaxNear {
			c.Homes = guard.Apart{}
		}
		j.Verdict, err = judgeBy(tx, c, j.afford)
	default:
		j.Verdict, err = Judge(tx, c)
	}
	return j, err
}

// catchUp adds to a survey the sheds that were accepted or declined since, and mostly finds none.
func catchUp(tx Tx, c guard.Case, survey *store.Survey) (*guard.Verdict, error) {
	changed, err := tx.ChangedAfter(survey.Through)
	sheds := slices.DeleteFunc(changed, func(r *fleet.Record) bool { return IndexedTrait(r) != fleet.Curtails })
	if len(sheds) == 0 {
		return survey.Verdict, err
	}
	var later *guard.Verdict
	if c.Command.Trait() == fleet.Restores {
		later, err = weigh(tx, c, slices.Values(sheds))
	} else {
		touched := roaring.New()
		for _, shed := range sheds {
			touched.Or(c.Homes.Housemates(shed.Ledger.Addressees(), shed.CreatedAt))
		}
		c.Audience = roaring.And(c.Audience, touched)
		later, err = Judge(tx, c)
	}
	survey.Verdict.Add(later)
	return survey.Verdict, err
}

func (j *judgment) afford(shed *fleet.Record) bool {
	if j.spent++; shed.Ledger.Counts().Total() > maxNarrowAudience {
		j.spent += wideCost
	}
	return !j.partial()
}

func (j *judgment) partial() bool { return j.spent > emergencyBudget }

// report tells people of an accepted command that stops cooling for good, or passes limits.
func report(tx Tx, s *store.Submission, record *fleet.Record, j judgment) error {
	reached := record.Ledger.Addressees()
	if record.Trait() == fleet.Lasting && record.StopsCooling() && !reached.IsEmpty() && s.Case().ManyHomes() {
		alert := fleet.Alert{Kind: AlertCoolingStopped, Command: record.ID, About: record.Name}.Incident(record.CreatedAt,
			"%s gave %d devices %s, which stops their cooling and has no end; to take it back, undo the command",
			record.SentBy.Name, reached.GetCardinality(), record.Setting())
		if err := alerttx.Raise(tx, []fleet.Alert{alert}); err != nil {
			return err
		}
	}
	passed := j.Passed(reached)
	if record.Priority != fleet.Emergency || s.Audited || len(passed) == 0 && !j.partial() {
		return nil
	}
	sender := fleet.Actor{Kind: record.SentBy.Kind, ID: record.SentBy.ID, Name: record.SentBy.Name}
	entry := &fleet.AuditEntry{
		At: record.CreatedAt, Action: "pass-program-limits", Request: "an emergency passed limits",
		Details: map[string]json.RawMessage{"command": encode(record.ID), "sent_by": encode(sender), "devices": encode(passed)},
	}
	if record.SentBy.Kind == fleet.ByPerson {
		entry.User = record.SentBy.Name
	}
	if j.partial() {
		entry.Request, entry.Details["counts_incomplete"] = "an emergency may have passed limits", encode(true)
	}
	return tx.Audit(entry)
}

func encode(detail any) json.RawMessage {
	encoded, _ := json.Marshal(detail) // none holds what JSON cannot
	return encoded
}
