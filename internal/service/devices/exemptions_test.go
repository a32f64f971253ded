package devices_test

import (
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
	"github.com/kingfleet/kingfleet/internal/service/devices"
	"github.com/kingfleet/kingfleet/internal/service/provisioning"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
	"github.com/kingfleet/kingfleet/internal/store"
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
func wantExempt(c *servicetest.Cluster, ids ...string) {
	c.Helper()
	fresh := registry.New(c.Store)
	_, err := fresh.Sync(c.Context())
	c.Must(err)
	var got []string
	for number := range roaring.Values(fresh.Exempt()) {
		got = append(got, fresh.At(number).ID)
	}
	servicetest.Equal(c, got, ids)
}

func edit(c *servicetest.Cluster, row device.Enrollment) {
	c.Helper()
	_, err := c.B.Devices.Edit(c.Context(), servicetest.Operator, row.ID, row.ProfileEdit)
	c.Must(err)
}

func erase(c *servicetest.Cluster, id string) {
	c.Helper()
	c.Device(id)
	c.Must(c.B.Devices.Delete(c.Context(), servicetest.Operator, id))
	c.Must(c.B.Devices.EraseDeleted(c.Context(), time.Now().Add(time.Hour)))
}

func activate(c *servicetest.Cluster, row device.Enrollment) device.Device {
	c.Helper()
	activation, _, err := c.A.Provisioning.BeginActivation(c.Context(), row.ID, time.Hour)
	c.Must(err)
	device, err := c.A.Provisioning.ApproveActivation(c.Context(), servicetest.Operator, provisioning.CodeEntry{Code: string(activation.Code)}, row.ProfileEdit)
	c.Must(err)
	return device
}

func claim(c *servicetest.Cluster, row device.Enrollment) device.Device {
	c.Helper()
	_, err := c.A.Provisioning.AllowOne(c.Context(), servicetest.Operator, device.Allowance{ID: row.ID, Secret: "s", ProfileEdit: row.ProfileEdit})
	c.Must(err)
	device, _, err := c.A.Provisioning.Claim(c.Context(), row.ID, "s", netip.IPv6Loopback())
	c.Must(err)
	return device
}

func TestDeviceJoinsAnExemptHomeByEveryPath(t *testing.T) {
	for name, join := range map[string]func(*servicetest.Cluster, device.Enrollment) device.Device{
		"activation": activate,
		"claim":      claim,
		"enrollment": func(c *servicetest.Cluster, row device.Enrollment) device.Device {
			enrolled, err := c.A.Devices.Enroll(c.Context(), servicetest.Operator, row)
			c.Must(err)
			return enrolled.Device
		},
		"import": func(c *servicetest.Cluster, row device.Enrollment) device.Device {
			c.Enroll(row)
			return *c.Device(row.ID)
		},
		"move": func(c *servicetest.Cluster, row device.Enrollment) device.Device {
			c.Enroll(in("elsewhere", row.ID))
			edit(c, row)
			return *c.Device(row.ID)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := servicetest.NewCluster(t)
			c.Enroll(in("full", "first", true), in("emptied", "gone", true), in("plain", "neighbor"))
			erase(c, "gone")
			servicetest.Equal(t, join(c, in("full", "second", false)).Exempt, true)
			servicetest.Equal(t, join(c, in("emptied", "replacement", false)).Exempt, true)
			wantExempt(c, "first", "second", "replacement")
			join(c, in("plain", "medical", true))
			wantExempt(c, "first", "neighbor", "second", "replacement", "medical")
		})
	}
}

func TestActivationAndClaimClearNothing(t *testing.T) {
	blank := device.ProfileEdit{HousingUnit: new(""), Feeder: new(""), RatedKW: new(0.0), Exempt: new(false), Tags: &[]string{}}
	c := servicetest.NewCluster(t)
	for _, id := range []string{"activated", "claimed"} {
		c.Enroll(device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{
			HousingUnit: new("h"), Feeder: new("f"), RatedKW: new(3.6), Exempt: new(true), Tags: &[]string{"pool"},
		}})
	}
	want := c.Device("claimed").Profile
	_, err := c.A.Devices.Revoke(t.Context(), servicetest.Operator, "activated")
	c.Must(err)
	servicetest.Equal(t, activate(c, device.Enrollment{ID: "activated", ProfileEdit: blank}).Profile, want)
	servicetest.Equal(t, claim(c, device.Enrollment{ID: "claimed", ProfileEdit: blank}).Profile, want)
}

func TestDeletingAndImportingAgainEndsNoExemption(t *testing.T) {
	for _, move := range [][2]string{{"h", "h"}, {"", ""}, {"h", ""}, {"", "h"}} {
		c := servicetest.NewCluster(t)
		c.Enroll(in(move[0], "ac", true))
		erase(c, "ac")
		servicetest.Equal(t, c.Enroll(in(move[1], "ac", false)).Overruled, []string{"ac"})
		wantExempt(c, "ac")

		edit(c, in(move[1], "ac", false))
		erase(c, "ac")
		c.Enroll(in(move[1], "ac"))
		wantExempt(c)
	}
}

func TestImportEndsAnExemptionOnlyWhenToldTo(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(in("h", "a", true), in("h", "b"), in("", "alone", true), in("g", "mover", true))
	stale := []device.Enrollment{in("h", "a", false), in("", "alone", false), in("new", "mover", false)}
	_, err := c.A.Devices.Import(t.Context(), servicetest.Operator, stale, devices.ImportOptions{})
	c.Refused(err, fleet.ErrConflict, "a in h, alone, mover in g, b in h")

	for _, rows := range [][]device.Enrollment{{stale[0], in("h", "b", true)}, {in("h", "b", true), stale[0]}} {
		result, err := c.A.Devices.Import(t.Context(), servicetest.Operator, rows, devices.ImportOptions{EndExemptions: true})
		c.Must(err)
		servicetest.Equal(t, result, devices.ImportResult{Unchanged: 2, Overruled: []string{"a"}})
	}
	wantExempt(c, "a", "b", "alone", "mover")

	_, err = c.A.Devices.Import(t.Context(), servicetest.Operator, stale, devices.ImportOptions{EndExemptions: true})
	c.Must(err)
	wantExempt(c)
}

func TestImportNeitherUndoesNorMissesWhatHappensInAHomeMeanwhile(t *testing.T) {
	for name, test := range map[string]struct {
		before, row device.Enrollment
		meanwhile   func(*servicetest.Cluster)
	}{
		"exempted": {in("h", "a"), in("h", "new"), func(c *servicetest.Cluster) { edit(c, servicetest.Exempt("a")) }},
		"ended":    {in("h", "a", true), in("h", "new"), func(c *servicetest.Cluster) { edit(c, in("h", "a", false)) }},
		"joined":   {in("h", "a"), servicetest.Exempt("a"), func(c *servicetest.Cluster) { activate(c, in("h", "new")) }},
		"exempted and emptied": {in("h", "a"), in("h", "new"), func(c *servicetest.Cluster) {
			edit(c, servicetest.Exempt("a"))
			erase(c, "a")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := servicetest.NewCluster(t)
			c.Enroll(test.before)
			_, err := c.A.Devices.Import(t.Context(), servicetest.Operator, []device.Enrollment{test.row}, devices.ImportOptions{Progress: func(int, int) { test.meanwhile(c) }})
			c.Refused(err, fleet.ErrConflict, "while the import ran")
		})
	}
}

func TestExemptionTakesHoldWhileOtherWritersWait(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(in("h", "a"), in("h", "b"))
	cmd := c.Send(servicetest.Shed(fleet.Target{All: true}))
	busy, free := make(chan struct{}), make(chan struct{})
	go func() { // as an enrollment that waits for an import to load
		_ = c.A.Devices.Provision(t.Context(), servicetest.Operator, func() (store.Provisioned, error) {
			close(busy)
			<-free
			return store.Provisioned{}, nil
		})
	}()
	<-busy
	answered := make(chan error)
	go func() {
		_, err := c.A.Devices.SetExempt(t.Context(), servicetest.Operator, "h", true)
		answered <- err
	}()
	for deadline := time.Now().Add(time.Minute); c.StateOf(cmd, "b") == command.Queued; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the shed was not withdrawn")
		}
	}
	wantExempt(c, "a", "b")
	close(free)
	c.Must(<-answered)
}

func TestHomeWithOneExemptDeviceIsMadeWhollyExempt(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(in("h", "a"), in("h", "b"), in("g", "c"), in("g", "d"))
	_, err := c.Store.AmendDevice(t.Context(), 1, time.Now(), func(d *device.Device) error { d.Exempt = true; return nil })
	c.Must(err)
	c.Revision()
	c.Must(c.B.Devices.SpreadExemptions(t.Context()))
	wantExempt(c, "a", "b")
}

func TestExemptionsFollowASimpleModel(t *testing.T) {
	c, random := servicetest.NewCluster(t), rand.New(rand.NewPCG(1, 2))
	units, exempt := map[string]string{}, map[string]bool{}
	for step := range 400 {
		id, unit := fmt.Sprint("ac-", random.IntN(6)), fmt.Sprint("h", random.IntN(5))
		old, enrolled := units[id]
		switch action := random.IntN(5); {
		case !enrolled:
			c.Enroll(in(unit, id, false))
			units[id] = unit
		case action == 0:
			erase(c, id)
			delete(units, id)
		case action == 1:
			c.Enroll(in(unit, id))
			units[id], exempt[unit] = unit, exempt[unit] || exempt[old]
		case action == 2:
			exempt[old] = random.IntN(2) == 0
			edit(c, in(old, id, exempt[old]))
		default:
			_, _ = c.A.Devices.SetExempt(t.Context(), servicetest.Operator, unit, false) // an empty one may not exist
			exempt[unit] = false
		}
		c.Revision()
		for unit, want := range exempt {
			servicetest.Equal(t, c.B.Registry.HomeExempt(device.Home{HousingUnit: unit}), want)
		}
		for id, unit := range units {
			servicetest.Equal(t, c.Device(id).Exempt, exempt[unit])
			members := c.B.Registry.Members(device.Home{HousingUnit: unit})
			servicetest.Equal(t, c.B.Registry.WholeHomes(roaring.BitmapOf(c.Device(id).Number)).ToArray(), members.ToArray())
		}
		if t.Failed() {
			t.Fatalf("at step %d", step)
		}
	}
}
