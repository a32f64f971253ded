package registry

import (
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/query"
)

// A Follower takes stored readings into Reported.
type Follower interface {
	// CatchUp takes in those that were stored before the call. It has a deadline of its own.
	CatchUp(context.Context) error
	// Unread catches up, and returns the scale units whose devices may still have reported more than Reported has.
	Unread(context.Context) ([]fleet.ScaleUnit, error)
}

// catchUpPatience is how long a query waits for the latest readings. No emergency is held up for a slow scale unit.
const catchUpPatience = 50 * time.Millisecond

func fromReadings(field query.Field) bool {
	return field.Scope == query.Reported || field == lastSeenField
}

// catchUp lets a query see a reading that was acknowledged a moment ago.
func (s *search) catchUp() {
	if s.caughtUp || s.Follower == nil {
		return
	}
	s.caughtUp = true
	done := make(chan error, 1)
	go func() { done <- s.Follower.CatchUp(context.Background()) }() // what it reads late is not wasted
	select {
	case <-done: // a unit that fails leaves its devices with their last values
	case <-time.After(catchUpPatience):
	}
}

// unreadFor returns the scale units whose devices a target might pick only because their readings are unread.
func (s *search) unreadFor(target fleet.Target) ([]fleet.ScaleUnit, error) {
	if s.Follower == nil || !(sparing{s, make(map[groupUse]bool)}).target(target, false) {
		return nil, nil
	}
	s.caughtUp = true
	return s.Follower.Unread(s.ctx)
}

// checkRead refuses an audience that has devices of some scale units.
func (r *Registry) checkRead(audience *roaring.Bitmap, unread []fleet.ScaleUnit) error {
	for _, unit := range unread {
		inUnit := func(v query.Value) bool { return v == query.NumberOf(float64(unit)) }
		if found := r.lookUp(&query.Term{Field: query.Field{Name: "scale_unit"}}, true, inUnit, audience); found == nil || !found.IsEmpty() {
			return fleet.Unavailablef("the target leaves devices out by what they reported, and not all readings of scale unit %d have been read, "+
				"so it could pick too many; try again later, or add scale_unit != %[1]d to its where", unit)
		}
	}
	return nil
}

// sparing finds whether a value that a device reported can take it out of an audience: by a term
// that is excepted, or by a negated has. Any other term passes over a device that lacks the value.
// It overlooks mistakes, which the search itself goes on to refuse.
type sparing struct {
	search  *search
	visited map[groupUse]bool
}

type groupUse struct {
	name     string
	excepted bool
}

func (p sparing) target(t fleet.Target, excepted bool) bool {
	return t.Where != nil && p.where(*t.Where, excepted) || t.Group != nil && p.group(*t.Group, excepted) ||
		t.Except != nil && p.target(*t.Except, !excepted)
}

func (p sparing) group(name string, excepted bool) bool {
	if p.visited[groupUse{name, excepted}] {
		return false
	}
	p.visited[groupUse{name, excepted}] = true
	text, err := p.search.queryOf(name)
	return err != nil || p.where(text, excepted)
}

func (p sparing) where(text string, excepted bool) bool {
	expr, err := query.Parse(text)
	return err == nil && p.expr(expr, true, excepted)
}

func (p sparing) expr(expr query.Expr, want, excepted bool) bool {
	operand := func(e query.Expr) bool { return p.expr(e, want, excepted) }
	switch expr := expr.(type) {
	case query.Not:
		return p.expr(expr.Expr, !want, excepted)
	case query.And:
		return slices.ContainsFunc(expr, operand)
	case query.Or:
		return slices.ContainsFunc(expr, operand)
	}
	switch t := expr.(*query.Term); t.Op {
	case query.InGroup:
		return p.group(t.Literals[0].String(), excepted == want)
	case query.Has:
		return fromReadings(t.Field) && excepted == want
	default:
		return fromReadings(t.Field) && excepted
	}
}
