package control

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/registry"
)

// in returns a row for a device in a housing unit, which says nothing of exemption unless told.
func in(unit, id string, exempt ...bool) device.Enrollment {
	row := device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{HousingUnit: &unit}}
	if len(exempt) > 0 {
		row.Exempt = &exempt[0]
	}
	return row
}

// wantExempt checks a node that has just started.
func (c *cluster) wantExempt(ids ...string) {
	c.tb.Helper()
	fresh := registry.New(c.store)
	_, err := fresh.Sync(c.tb.Context())
	must(c.tb, err)
	var got []string
	for number := range roaring.Values(fresh.Exempt()) {
		got = append(got, fresh.At(number).ID)
	}
	equal(c.tb, got, ids)
}

func (c *cluster) edit(row device.Enrollment) {
	c.tb.Helper()
	_, err := c.b.EditDevice(c.tb.Context(), row.ID, row.ProfileEdit)
	must(c.tb, err)
}

type noReadings struct{}

func (noReadings) EraseReadings(context.Context, fleet.ScaleUnit, *roaring.Bitmap) error { return nil }

func (c *cluster) erase(id string) {
	c.tb.Helper()
	c.device(id)
	must(c.tb, c.b.DeleteDevice(c.tb.Context(), id))
	must(c.tb, c.b.EraseDeleted(c.tb.Context(), noReadings{}, time.Now().Add(time.Hour)))
}

func (c *cluster) activate(row device.Enrollment) device.Device {
	c.tb.Helper()
	activation, _, err := c.a.BeginActivation(c.tb.Context(), row.ID, time.Hour)
	must(c.tb, err)
	device, err := c.a.ApproveActivation(c.tb.Context(), CodeEntry{Code: string(activation.Code)}, row.ProfileEdit)
	must(c.tb, err)
	return device
}

func (c *cluster) claim(row device.Enrollment) device.Device {
	c.tb.Helper()
	_, err := c.a.AllowOne(c.tb.Context(), device.Allowance{ID: row.ID, Secret: "s", ProfileEdit: row.ProfileEdit})
	must(c.tb, err)
	device, _, err := c.a.Claim(c.tb.Context(), row.ID, "s", netip.IPv6Loopback())
	must(c.tb, err)
	return device
}

func TestDeviceJoinsAnExemptHomeByEveryPath(t *testing.T) {
	for name, join := range map[string]func(*cluster, device.Enrollment) device.Device{
		"activation": (*cluster).activate,
		"claim":      (*cluster).claim,
		"enrollment": func(c *cluster, row device.Enrollment) device.Device {
			device, _, err := c.a.Enroll(c.tb.Context(), row)
			must(c.tb, err)
			return device
		},
		"import": func(c *cluster, row device.Enrollment) device.Device {
			c.enroll(row)
			return *c.device(row.ID)
		},
		"move": func(c *cluster, row device.Enrollment) device.Device {
			c.enroll(in("elsewhere", row.ID))
			c.edit(row)
			return *c.device(row.ID)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.enroll(in("full", "first", true), in("emptied", "gone", true), in("plain", "neighbor"))
			c.erase("gone")
			equal(t, join(c, in("full", "second", false)).Exempt, true)
			equal(t, join(c, in("emptied", "replacement", false)).Exempt, true)
			c.wantExempt("first", "second", "replacement")
			join(c, in("plain", "medical", true))
			c.wantExempt("first", "neighbor", "second", "replacement", "medical")
		})
	}
}

func TestActivationAndClaimClearNothing(t *testing.T) {
	blank := device.ProfileEdit{HousingUnit: new(""), Feeder: new(""), RatedKW: new(0.0), Exempt: new(false), Tags: &[]string{}}
	c := newCluster(t)
	for _, id := range []string{"activated", "claimed"} {
		c.enroll(device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{
			HousingUnit: new("h"), Feeder: new("f"), RatedKW: new(3.6), Exempt: new(true), Tags: &[]string{"pool"},
		}})
	}
	want := c.device("claimed").Profile
	_, err := c.a.RevokeDevice(t.Context(), "activated")
	must(t, err)
	equal(t, c.activate(device.Enrollment{ID: "activated", ProfileEdit: blank}).Profile, want)
	equal(t, c.claim(device.Enrollment{ID: "claimed", ProfileEdit: blank}).Profile, want)
}

func TestDeletingAndImportingAgainEndsNoExemption(t *testing.T) {
	for _, move := range [][2]string{{"h", "h"}, {"", ""}, {"h", ""}, {"", "h"}} {
		c := newCluster(t)
		c.enroll(in(move[0], "ac", true))
		c.erase("ac")
		equal(t, c.enroll(in(move[1], "ac", false)).Overruled, []string{"ac"})
		c.wantExempt("ac")

		c.edit(in(move[1], "ac", false))
		c.erase("ac")
		c.enroll(in(move[1], "ac"))
		c.wantExempt()
	}
}

func TestImportEndsAnExemptionOnlyWhenToldTo(t *testing.T) {
	c := newCluster(t)
	c.enroll(in("h", "a", true), in("h", "b"), in("", "alone", true), in("g", "mover", true))
	stale := []device.Enrollment{in("h", "a", false), in("", "alone", false), in("new", "mover", false)}
	_, err := c.a.Import(t.Context(), stale, ImportOptions{})
	refused(t, err, fleet.ErrConflict, "a in h, alone, mover in g, b in h")

	for _, rows := range [][]device.Enrollment{{stale[0], in("h", "b", true)}, {in("h", "b", true), stale[0]}} {
		result, err := c.a.Import(t.Context(), rows, ImportOptions{EndExemptions: true})
		must(t, err)
		equal(t, result, ImportResult{Unchanged: 2, Overruled: []string{"a"}})
	}
	c.wantExempt("a", "b", "alone", "mover")

	_, err = c.a.Import(t.Context(), stale, ImportOptions{EndExemptions: true})
	must(t, err)
	c.wantExempt()
}

func TestImportNeitherUndoesNorMissesWhatHappensInAHomeMeanwhile(t *testing.T) {
	for name, test := range map[string]struct {
		before, row device.Enrollment
		meanwhile   func(*cluster)
	}{
		"exempted": {in("h", "a"), in("h", "new"), func(c *cluster) { c.edit(exempt("a")) }},
		"ended":    {in("h", "a", true), in("h", "new"), func(c *cluster) { c.edit(in("h", "a", false)) }},
		"joined":   {in("h", "a"), exempt("a"), func(c *cluster) { c.activate(in("h", "new")) }},
		"exempted and emptied": {in("h", "a"), in("h", "new"), func(c *cluster) {
			c.edit(exempt("a"))
			c.erase("a")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.enroll(test.before)
			_, err := c.a.Import(t.Context(), []device.Enrollment{test.row}, ImportOptions{Progress: func(int, int) { test.meanwhile(c) }})
			refused(t, err, fleet.ErrConflict, "while the import ran")
		})
	}
}

func TestExemptionTakesHoldWhileOtherWritersWait(t *testing.T) {
	c := newCluster(t)
	c.enroll(in("h", "a"), in("h", "b"))
	cmd := c.send(shed(fleet.Target{All: true}))
	c.a.editing.Lock() // as by an enrollment that waits for an import to load
	answered := make(chan error)
	go func() {
		_, err := c.a.SetExempt(t.Context(), "h", true)
		answered <- err
	}()
	for deadline := time.Now().Add(time.Minute); c.stateOf(cmd, "b") == command.Queued; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the shed was not withdrawn")
		}
	}
	c.wantExempt("a", "b")
	c.a.editing.Unlock()
	must(t, <-answered)
}

func TestHomeWithOneExemptDeviceIsMadeWhollyExempt(t *testing.T) {
	c := newCluster(t)
	c.enroll(in("h", "a"), in("h", "b"), in("g", "c"), in("g", "d"))
	_, err := c.store.AmendDevice(t.Context(), 1, time.Now(), func(d *device.Device) error { d.Exempt = true; return nil })
	must(t, err)
	c.revision()
	must(t, c.b.SpreadExemptions(t.Context()))
	c.wantExempt("a", "b")
}

func TestExemptionsFollowASimpleModel(t *testing.T) {
	c, random := newCluster(t), rand.New(rand.NewPCG(1, 2))
	units, exempt := map[string]string{}, map[string]bool{}
	for step := range 400 {
		id, unit := fmt.Sprint("ac-", random.IntN(6)), fmt.Sprint("h", random.IntN(5))
		old, enrolled := units[id]
		switch action := random.IntN(5); {
		case !enrolled:
			c.enroll(in(unit, id, false))
			units[id] = unit
		case action == 0:
			c.erase(id)
			delete(units, id)
		case action == 1:
			c.enroll(in(unit, id))
			units[id], exempt[unit] = unit, exempt[unit] || exempt[old]
		case action == 2:
			exempt[old] = random.IntN(2) == 0
			c.edit(in(old, id, exempt[old]))
		default:
			_, _ = c.a.SetExempt(t.Context(), unit, false) // an empty one may not exist
			exempt[unit] = false
		}
		c.revision()
		for unit, want := range exempt {
			equal(t, c.b.registry.HomeExempt(device.Home{HousingUnit: unit}), want)
		}
		for id, unit := range units {
			equal(t, c.device(id).Exempt, exempt[unit])
			members := c.b.registry.Members(device.Home{HousingUnit: unit})
			equal(t, c.b.registry.WholeHomes(roaring.BitmapOf(c.device(id).Number)).ToArray(), members.ToArray())
		}
		if t.Failed() {
			t.Fatalf("at step %d", step)
		}
	}
}
