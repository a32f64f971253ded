package homestest

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// A unit is firmware that does what the device protocol says, and no more.
type unit struct {
	id     string
	device *device.Device
	share  float64 // of each resume_within
	online bool

	// behind is set from a change to its home until it is next online, as nothing can reach it before.
	behind bool

	orders []*order // by seq
	acting *order

	// As of before the latest news.
	freeBy         time.Time
	wasInEmergency bool

	obeyed []*order // the settings that it has taken, and that are yet to be judged
}

// An order is a command as a device gets it, and what has become of it there.
type order struct {
	ID       string
	Seq      command.Seq
	Name     string
	Priority command.Priority
	Replaces string
	StartsAt time.Time `json:"starts_at"`
	EndsAt   time.Time `json:"ends_at"`
	Params   struct {
		ID           string
		Mode         string
		DutyPercent  float64         `json:"duty_percent"`
		ResumeWithin *fleet.Duration `json:"resume_within"`
	}

	withdrawn, obeyed bool
	releaseAt         time.Time
}

func (o *order) ends(other *order) bool {
	return o.Replaces == other.ID || o.Params.ID == other.ID || o.Name == aircon.Restore && other.Name == aircon.Shed && other.Seq < o.Seq
}

func (u *unit) delay(o *order) time.Duration {
	within := 30 * time.Minute
	if o.Params.ResumeWithin != nil {
		within = time.Duration(*o.Params.ResumeWithin)
	}
	return time.Duration(u.share * float64(within))
}

// receive returns nil for a repeat.
func (u *unit) receive(payload []byte, now time.Time) (*order, error) {
	o := new(order)
	if err := json.Unmarshal(payload, o); err != nil || slices.ContainsFunc(u.orders, func(old *order) bool { return old.ID == o.ID }) {
		return nil, err
	}
	o.releaseAt = o.EndsAt.Add(u.delay(o))
	u.run(now)
	for _, old := range u.orders {
		o.withdrawn = o.withdrawn || old.ends(o)
		switch {
		case !o.ends(old):
		case o.Name == aircon.Restore:
			old.withdrawn, old.releaseAt = true, now.Add(u.delay(o))
		case !old.withdrawn && (now.Before(old.EndsAt) || old.EndsAt.IsZero()):
			old.withdrawn, old.releaseAt = true, now.Add(max(2*time.Second, u.delay(old)))
		}
	}
	u.orders = append(u.orders, o)
	slices.SortFunc(u.orders, func(a, b *order) int { return int(a.Seq) - int(b.Seq) })
	u.run(now)
	return o, nil
}

// run follows an emergency, or else the newest shed, or else the last one until its release.
func (u *unit) run(now time.Time) {
	var due *order
	for _, o := range u.orders {
		switch {
		case o.withdrawn || now.Before(o.StartsAt):
		case o.Name == aircon.SetMode && !o.obeyed:
			u.obeyed, o.obeyed = append(u.obeyed, o), true
		case o.Name == aircon.Shed && now.Before(o.EndsAt) && (due == nil || o.Priority == command.Emergency || due.Priority != command.Emergency):
			due = o
		}
	}
	if due != nil || u.acting != nil && !now.Before(u.acting.releaseAt) {
		u.acting = due
	}
}

// foresee notes when the sheds that have begun will all have let the unit go.
func (u *unit) foresee(now time.Time) {
	u.freeBy, u.wasInEmergency = now, u.heldBy(command.Emergency)
	for _, o := range u.orders {
		if o.Name == aircon.Shed && (o == u.acting || !o.withdrawn && !now.Before(o.StartsAt)) && o.releaseAt.After(u.freeBy) {
			u.freeBy = o.releaseAt
		}
	}
}

// emergencies returns those that the unit is under, or is waiting to begin.
func (u *unit) emergencies(now time.Time) []*order {
	return slices.DeleteFunc(slices.Clone(u.orders), func(o *order) bool {
		return o.Name != aircon.Shed || o.Priority != command.Emergency || o.withdrawn || !now.Before(o.EndsAt)
	})
}

func (u *unit) held() bool { return u.acting != nil && u.acting.Params.DutyPercent < 100 }

func (u *unit) heldBy(priority command.Priority) bool {
	return u.held() && u.acting.Priority == priority
}
