package control

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

func TestEnrolledDeviceIsKnownToEveryNodeByItsKey(t *testing.T) {
	c := newCluster(t)
	for i, unit := range []fleet.ScaleUnit{0, 0, 1} {
		id := fmt.Sprint("ac-", i)
		_, key, err := c.a.Enroll(t.Context(), device.Enrollment{ID: id})
		must(t, err)
		d := c.device(id)
		equal(t, []any{int(d.Number), d.ScaleUnit, d.Slot, d.KeyHash.Matches(key)}, []any{i, unit, fleet.SlotOf(id), true})
	}
}

func TestIDIsEnrolledOnceWhenNodesRace(t *testing.T) {
	c := newCluster(t)
	for i := range 20 {
		id := fmt.Sprint("ac-", i)
		var winners atomic.Int32
		var racers sync.WaitGroup
		for _, node := range []*Control{c.a, c.b} {
			racers.Go(func() {
				if _, _, err := node.Enroll(t.Context(), device.Enrollment{ID: id}); err == nil {
					winners.Add(1)
				} else if !errors.Is(err, fleet.ErrConflict) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		equal(t, winners.Load(), 1)
	}
}

func TestEditsFromTwoNodesAreAllKept(t *testing.T) {
	c := newCluster(t)
	c.enroll(device.Enrollment{ID: "ac"})
	var editors sync.WaitGroup
	for i := range 20 {
		editors.Go(func() {
			edit := device.ProfileEdit{Attributes: map[string]string{fmt.Sprint(i): "set"}}
			if _, err := []*Control{c.a, c.b}[i%2].EditDevice(t.Context(), "ac", edit); err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	equal(t, len(c.device("ac").Attributes), 20)
}

func TestRefusedChangeStoresNothing(t *testing.T) {
	c := newCluster(t)
	c.enroll(device.Enrollment{ID: "ac"})
	before := c.revision()
	_, _, err := c.a.Enroll(t.Context(), device.Enrollment{ID: "a/b"})
	refused(t, err, fleet.ErrInvalid, "a/b")
	_, err = c.a.EditDevice(t.Context(), "ac", device.ProfileEdit{Feeder: new("f1"), RatedKW: new(-1.0)})
	refused(t, err, fleet.ErrInvalid, "rated_kw")
	_, err = c.a.RevokeDevice(t.Context(), "nobody")
	refused(t, err, fleet.ErrNotFound, "nobody")
	equal(t, c.revision(), before)
	equal(t, c.a.registry.Find("ac").Feeder, "")
}

func TestRevokedKeyStaysDeadAfterItIsReplaced(t *testing.T) {
	c := newCluster(t)
	first := c.enroll(device.Enrollment{ID: "ac"}).Created[0].Key
	_, err := c.a.RevokeDevice(t.Context(), "ac")
	must(t, err)
	equal(t, c.device("ac").Revoked(), true)
	_, second, err := c.a.ReplaceKey(t.Context(), "ac")
	must(t, err)
	hash := c.device("ac").KeyHash
	equal(t, []bool{hash.Matches(first), hash.Matches(second)}, []bool{false, true})
}

func TestDeletedDeviceLeavesItsIDButNotItsNumberOrCommands(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("ac", "f1"))
	command := c.send(shed(fleet.Target{All: true}))
	must(t, c.b.DeleteDevice(t.Context(), "ac"))
	c.lacks("ac")
	c.enroll(device.Enrollment{ID: "ac"})
	equal(t, c.device("ac").Number, 1)
	equal(t, c.device("ac").Profile, device.Profile{})
	equal(t, c.stateOf(command, "ac"), "")
}

func TestExemptionWithdrawsAShedByEditOrByImport(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("edited", "f1"), onFeeder("imported", "f1"), onFeeder("other", "f1"))
	cmd := c.send(shed(fleet.Target{All: true}))
	_, err := c.b.EditDevice(t.Context(), "edited", device.ProfileEdit{Exempt: new(true)})
	must(t, err)
	c.enroll(exempt("imported"))
	equal(t, c.stateOf(cmd, "edited"), command.Canceled)
	equal(t, c.stateOf(cmd, "imported"), command.Canceled)
	equal(t, c.stateOf(cmd, "other"), command.Queued)
}
