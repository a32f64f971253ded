package control

import (
	"errors"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

var somewhere = netip.MustParseAddr("192.0.2.1")

func (c *cluster) allow(id string, profile device.ProfileEdit) {
	c.tb.Helper()
	_, err := c.a.AllowOne(c.tb.Context(), device.Allowance{ID: id, Secret: "secret", ProfileEdit: profile})
	must(c.tb, err)
}

// logIn does what the broker does with a key, through node b.
func (c *cluster) logIn(id, key string) bool {
	device := c.device(id)
	pass, ok := device.Admit(key, time.Now())
	return ok && c.b.ConfirmKey(c.tb.Context(), device, pass) == nil
}

func (c *cluster) alerts() []alert.Alert {
	alerts, err := c.store.ListAlerts(c.tb.Context(), store.AlertQuery{Limit: 10})
	must(c.tb, err)
	return alerts
}

func TestDeviceMayClaimAgainOnlyUntilItUsesItsKey(t *testing.T) {
	c := newCluster(t)
	c.allow("ac", device.ProfileEdit{Feeder: new("f1")})
	_, lost, err := c.a.Claim(t.Context(), "ac", "secret", somewhere)
	must(t, err)
	device, key, err := c.b.Claim(t.Context(), "ac", "secret", somewhere)
	must(t, err)
	equal(t, []any{device.Feeder, int(device.Number), c.logIn("ac", lost), c.logIn("ac", key), len(c.alerts())}, []any{"f1", 0, false, true, 0})

	_, _, err = c.a.Claim(t.Context(), "ac", "secret", somewhere)
	refused(t, err, fleet.ErrConflict, "has been used")
	equal(t, []any{c.alerts()[0].Device, c.logIn("ac", key)}, []any{"ac", true})
}

func TestClaimCannotUndoARevocation(t *testing.T) {
	c := newCluster(t)
	c.enroll(device.Enrollment{ID: "imported"})
	c.allow("claimed", device.ProfileEdit{})
	_, _, err := c.a.Claim(t.Context(), "claimed", "secret", somewhere)
	must(t, err)
	c.allow("imported", device.ProfileEdit{})
	for id, why := range map[string]string{"claimed": "has been used", "imported": "revoked"} {
		_, err := c.b.RevokeDevice(t.Context(), id)
		must(t, err)
		_, _, err = c.a.Claim(t.Context(), id, "secret", somewhere)
		refused(t, err, fleet.ErrConflict, why)
	}
}

func TestRotationCannotUndoARevocation(t *testing.T) {
	c := newCluster(t)
	c.enroll(device.Enrollment{ID: "ac"})
	_, err := c.a.RevokeDevice(t.Context(), "ac")
	must(t, err)
	_, _, err = c.b.OverlapKey(t.Context(), "ac", time.Hour)
	refused(t, err, fleet.ErrConflict, "is revoked")
}

func TestClaimEndsNoExemptionAndUndoesNoLaterMove(t *testing.T) {
	c := newCluster(t)
	c.enroll(device.Enrollment{ID: "ac"})
	c.allow("ac", device.ProfileEdit{HousingUnit: new("elm-1"), Exempt: new(false), RatedKW: new(3.6)})
	_, err := c.a.EditDevice(t.Context(), "ac", device.ProfileEdit{HousingUnit: new("oak-2"), Exempt: new(true)})
	must(t, err)
	device, _, err := c.b.Claim(t.Context(), "ac", "secret", somewhere)
	must(t, err)
	equal(t, []any{device.HousingUnit, device.Exempt, device.RatedKW}, []any{"oak-2", true, 3.6})
}

func TestOneKeyWorksWhenClaimsRaceOnTwoNodes(t *testing.T) {
	c := newCluster(t)
	c.allow("ac", device.ProfileEdit{})
	var claims sync.WaitGroup
	keys := make([]string, 4)
	for i := range keys {
		claims.Go(func() { _, keys[i], _ = []*Control{c.a, c.b}[i%2].Claim(t.Context(), "ac", "secret", somewhere) })
	}
	claims.Wait()
	admitted := 0
	for _, key := range keys {
		if c.logIn("ac", key) {
			admitted++
		}
	}
	equal(t, []int{admitted, int(c.b.registry.Enrolled().GetCardinality())}, []int{1, 1})
}

func TestWrongSecretsAndCodesAreSlowed(t *testing.T) {
	c := newCluster(t)
	c.allow("ac", device.ProfileEdit{})
	for _, guess := range []func() error{
		func() error {
			_, _, err := c.a.Claim(t.Context(), "ac", "wrong", somewhere)
			return err
		},
		func() error {
			_, err := c.a.PendingActivation(t.Context(), CodeEntry{Code: "BBBB-BBBB", Who: "ann", From: somewhere})
			return err
		},
	} {
		for range 5 {
			refused(t, guess(), fleet.ErrNotFound, "check")
		}
		refused(t, guess(), fleet.ErrOverLimit, "try again in")
	}
	_, _, err := c.a.Claim(t.Context(), "ac", "secret", netip.MustParseAddr("192.0.2.2"))
	must(t, err)
}

func TestLoadingTheAllowListAgainKeepsClaimsAndExemptions(t *testing.T) {
	c := newCluster(t)
	c.allow("claimed", device.ProfileEdit{})
	c.allow("exempt", device.ProfileEdit{Exempt: new(true)})
	c.allow("same", device.ProfileEdit{})
	_, _, err := c.a.Claim(t.Context(), "claimed", "secret", somewhere)
	must(t, err)
	rows := []device.Allowance{{ID: "claimed", Secret: "new"}, {ID: "exempt", Secret: "new"}, {ID: "same", Secret: "secret"}, {ID: "new", Secret: "new"}}
	for _, dryRun := range []bool{true, false} {
		counts, err := c.b.Allow(t.Context(), rows, ImportOptions{DryRun: dryRun})
		must(t, err)
		equal(t, counts, device.AllowCounts{Added: 1, Updated: 1, Unchanged: 1, Claimed: 1})
	}
	device, _, err := c.a.Claim(t.Context(), "exempt", "new", somewhere)
	must(t, err)
	equal(t, device.Exempt, true)
}

// askForCode returns what a person would type, and what the device polls with.
func (c *cluster) askForCode(id string, ttl time.Duration) (CodeEntry, string) {
	activation, deviceCode, err := c.a.BeginActivation(c.tb.Context(), id, ttl)
	must(c.tb, err)
	return CodeEntry{Code: " " + strings.ToLower(string(activation.Code)), From: somewhere}, deviceCode
}

func TestCodeWorksOnceAndOnlyForItsDevice(t *testing.T) {
	c := newCluster(t)
	entry, deviceCode := c.askForCode("ac", time.Hour)
	collect := func(id, deviceCode string, want error) string {
		t.Helper()
		_, key, err := c.b.CollectActivation(t.Context(), id, deviceCode)
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		return key
	}
	collect("ac", deviceCode, ErrActivationPending)
	_, err := c.b.ActivateAtHome(t.Context(), entry, "elm-1")
	must(t, err)
	_, err = c.a.ActivateAtHome(t.Context(), entry, "elm-2")
	refused(t, err, fleet.ErrNotFound, "work once")

	collect("other", deviceCode, ErrActivationExpired)
	collect("ac", entry.Code, ErrActivationExpired)
	collect("ac", deviceCode, nil) // an answer that is lost
	key := collect("ac", deviceCode, nil)
	equal(t, []any{c.logIn("ac", key), c.device("ac").HousingUnit}, []any{true, "elm-1"})
	collect("ac", deviceCode, ErrActivationExpired)

	entry, deviceCode = c.askForCode("denied", time.Hour)
	must(t, c.b.DenyActivation(t.Context(), entry))
	collect("denied", deviceCode, ErrActivationDenied)

	entry, deviceCode = c.askForCode("late", -time.Second)
	_, err = c.a.ActivateAtHome(t.Context(), entry, "elm-1")
	refused(t, err, fleet.ErrNotFound, "expire")
	collect("late", deviceCode, ErrActivationExpired)
}

func TestCodeTakesOverAnIDOnlyIfAnOperatorHasRevokedIt(t *testing.T) {
	c := newCluster(t)
	c.enroll(device.Enrollment{ID: "ac"})
	c.allow("listed", device.ProfileEdit{})
	home := device.ProfileEdit{HousingUnit: new("elm-1")}
	entry, _ := c.askForCode("listed", time.Hour)
	_, err := c.a.ApproveActivation(t.Context(), entry, home)
	refused(t, err, fleet.ErrConflict, "allow list")

	entry, _ = c.askForCode("ac", time.Hour)
	_, err = c.a.ApproveActivation(t.Context(), entry, home)
	refused(t, err, fleet.ErrConflict, "already enrolled")
	_, err = c.a.RevokeDevice(t.Context(), "ac")
	must(t, err)
	_, err = c.a.ActivateAtHome(t.Context(), entry, "elm-1")
	refused(t, err, fleet.ErrConflict, "already enrolled")
	device, err := c.a.ApproveActivation(t.Context(), entry, home)
	must(t, err)
	equal(t, device.Number, 0)
}

func TestRevokedUnitCannotCollectItsSuccessorsKey(t *testing.T) {
	c := newCluster(t)
	approve := func() (deviceCode string) {
		entry, deviceCode := c.askForCode("ac", time.Hour)
		_, err := c.a.ApproveActivation(t.Context(), entry, device.ProfileEdit{HousingUnit: new("elm-1")})
		must(t, err)
		return deviceCode
	}
	mistaken := approve()
	_, err := c.a.RevokeDevice(t.Context(), "ac")
	must(t, err)
	right := approve()
	_, _, err = c.b.CollectActivation(t.Context(), "ac", mistaken)
	refused(t, err, fleet.ErrNotFound, "has expired or been used")
	_, key, err := c.b.CollectActivation(t.Context(), "ac", right)
	must(t, err)
	equal(t, c.logIn("ac", key), true)
}

func TestDeletedDevicesDataIsErasedOnceItIsDue(t *testing.T) {
	c := newCluster(t)
	readings, err := bolt.OpenReadings(t.TempDir())
	must(t, err)
	defer readings.Close()
	now := time.Now()
	for number, id := range []string{"gone", "kept"} {
		c.allow(id, device.ProfileEdit{})
		_, _, err := c.a.Claim(t.Context(), id, "secret", somewhere)
		must(t, err)
		must(t, readings.AppendReadings(t.Context(), 0, []reading.Reading{{Device: uint32(number), Time: now, ReceivedAt: now}}))
		must(t, c.store.SavePresence(t.Context(), "a", roaring.New(), []device.TraceEvent{{Device: uint32(number)}}))
	}
	stored := func(number fleet.DeviceNumber, id string) []bool {
		_, noReading := readings.LatestReading(t.Context(), 0, number)
		_, noEntry := c.a.AllowEntry(t.Context(), id)
		trace, err := c.store.Trace(t.Context(), number)
		must(t, err)
		return []bool{noReading == nil, noEntry == nil, len(trace) > 0}
	}
	must(t, c.a.DeleteDevice(t.Context(), "gone"))
	c.revision()

	must(t, c.b.EraseDeleted(t.Context(), readings, now))
	equal(t, stored(0, "gone"), []bool{true, true, true})
	must(t, c.b.EraseDeleted(t.Context(), readings, now.Add(time.Hour)))
	equal(t, stored(0, "gone"), []bool{false, false, false})
	equal(t, stored(1, "kept"), []bool{true, true, true})
	equal(t, c.b.registry.Unerased().IsEmpty(), true)
}
