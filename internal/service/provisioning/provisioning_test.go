package provisioning_test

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
	"github.com/kingfleet/kingfleet/internal/service/devices"
	"github.com/kingfleet/kingfleet/internal/service/provisioning"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
	"github.com/kingfleet/kingfleet/internal/store"
)

var somewhere = netip.MustParseAddr("192.0.2.1")

func allow(c *servicetest.Cluster, id string, profile device.ProfileEdit) {
	c.Helper()
	_, err := c.A.Provisioning.AllowOne(c.Context(), servicetest.Operator, device.Allowance{ID: id, Secret: "secret", ProfileEdit: profile})
	c.Must(err)
}

// logIn does what the broker does with a key, through node b.
func logIn(c *servicetest.Cluster, id, key string) bool {
	device := c.Device(id)
	pass, ok := device.Admit(key, time.Now())
	return ok && c.B.Provisioning.ConfirmKey(c.Context(), device, pass) == nil
}

func alerts(c *servicetest.Cluster) []alert.Alert {
	alerts, err := c.Store.ListAlerts(c.Context(), store.AlertQuery{Limit: 10})
	c.Must(err)
	return alerts
}

func TestDeviceMayClaimAgainOnlyUntilItUsesItsKey(t *testing.T) {
	c := servicetest.NewCluster(t)
	allow(c, "ac", device.ProfileEdit{Feeder: new("f1")})
	_, lost, err := c.A.Provisioning.Claim(t.Context(), "ac", "secret", somewhere)
	c.Must(err)
	device, key, err := c.B.Provisioning.Claim(t.Context(), "ac", "secret", somewhere)
	c.Must(err)
	servicetest.Equal(t, []any{device.Feeder, int(device.Number), logIn(c, "ac", lost), logIn(c, "ac", key), len(alerts(c))}, []any{"f1", 0, false, true, 0})

	_, _, err = c.A.Provisioning.Claim(t.Context(), "ac", "secret", somewhere)
	c.Refused(err, fleet.ErrConflict, "has been used")
	servicetest.Equal(t, []any{alerts(c)[0].Device, logIn(c, "ac", key)}, []any{"ac", true})
}

func TestClaimCannotUndoARevocation(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(device.Enrollment{ID: "imported"})
	allow(c, "claimed", device.ProfileEdit{})
	_, _, err := c.A.Provisioning.Claim(t.Context(), "claimed", "secret", somewhere)
	c.Must(err)
	allow(c, "imported", device.ProfileEdit{})
	for id, why := range map[string]string{"claimed": "has been used", "imported": "revoked"} {
		_, err := c.B.Devices.Revoke(t.Context(), servicetest.Operator, id)
		c.Must(err)
		_, _, err = c.A.Provisioning.Claim(t.Context(), id, "secret", somewhere)
		c.Refused(err, fleet.ErrConflict, why)
	}
}

func TestRotationCannotUndoARevocation(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(device.Enrollment{ID: "ac"})
	_, err := c.A.Devices.Revoke(t.Context(), servicetest.Operator, "ac")
	c.Must(err)
	_, err = c.B.Devices.RotateKey(t.Context(), servicetest.Operator, "ac", time.Hour)
	c.Refused(err, fleet.ErrConflict, "is revoked")
}

func TestClaimEndsNoExemptionAndUndoesNoLaterMove(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(device.Enrollment{ID: "ac"})
	allow(c, "ac", device.ProfileEdit{HousingUnit: new("elm-1"), Exempt: new(false), RatedKW: new(3.6)})
	_, err := c.A.Devices.Edit(t.Context(), servicetest.Operator, "ac", device.ProfileEdit{HousingUnit: new("oak-2"), Exempt: new(true)})
	c.Must(err)
	device, _, err := c.B.Provisioning.Claim(t.Context(), "ac", "secret", somewhere)
	c.Must(err)
	servicetest.Equal(t, []any{device.HousingUnit, device.Exempt, device.RatedKW}, []any{"oak-2", true, 3.6})
}

func TestReopenedEntryWithANewSecretUndoesNoEdit(t *testing.T) {
	c := servicetest.NewCluster(t)
	factory := device.ProfileEdit{HousingUnit: new("elm-1"), RatedKW: new(3.6)}
	allow(c, "ac", factory)
	_, _, err := c.A.Provisioning.Claim(t.Context(), "ac", "secret", somewhere)
	c.Must(err)
	_, err = c.A.Devices.Edit(t.Context(), servicetest.Operator, "ac", device.ProfileEdit{HousingUnit: new("oak-2"), RatedKW: new(5.0)})
	c.Must(err)
	_, err = c.A.Provisioning.Reopen(t.Context(), servicetest.Operator, "ac")
	c.Must(err)
	_, err = c.A.Provisioning.AllowOne(t.Context(), servicetest.Operator, device.Allowance{ID: "ac", Secret: "another", ProfileEdit: factory})
	c.Must(err)
	device, key, err := c.B.Provisioning.Claim(t.Context(), "ac", "another", somewhere)
	c.Must(err)
	servicetest.Equal(t, []any{device.HousingUnit, device.RatedKW, logIn(c, "ac", key)}, []any{"oak-2", 5.0, true})
}

func TestOneKeyWorksWhenClaimsRaceOnTwoNodes(t *testing.T) {
	c := servicetest.NewCluster(t)
	allow(c, "ac", device.ProfileEdit{})
	var claims sync.WaitGroup
	keys := make([]string, 4)
	for i := range keys {
		claims.Go(func() {
			_, keys[i], _ = []servicetest.Node{c.A, c.B}[i%2].Provisioning.Claim(t.Context(), "ac", "secret", somewhere)
		})
	}
	claims.Wait()
	admitted := 0
	for _, key := range keys {
		if logIn(c, "ac", key) {
			admitted++
		}
	}
	servicetest.Equal(t, []int{admitted, int(c.B.Registry.Enrolled().GetCardinality())}, []int{1, 1})
}

func TestWrongSecretsAndCodesAreSlowed(t *testing.T) {
	c := servicetest.NewCluster(t)
	allow(c, "ac", device.ProfileEdit{})
	for _, guess := range []func() error{
		func() error {
			_, _, err := c.A.Provisioning.Claim(t.Context(), "ac", "wrong", somewhere)
			return err
		},
		func() error {
			_, err := c.A.Provisioning.PendingActivation(t.Context(), servicetest.Operator, provisioning.CodeEntry{Code: "BBBB-BBBB", From: somewhere})
			return err
		},
	} {
		for range 5 {
			c.Refused(guess(), fleet.ErrNotFound, "check")
		}
		c.Refused(guess(), fleet.ErrOverLimit, "try again in")
	}
	_, _, err := c.A.Provisioning.Claim(t.Context(), "ac", "secret", netip.MustParseAddr("192.0.2.2"))
	c.Must(err)
}

func TestLoadingTheAllowListAgainKeepsClaimsAndExemptions(t *testing.T) {
	c := servicetest.NewCluster(t)
	allow(c, "claimed", device.ProfileEdit{})
	allow(c, "exempt", device.ProfileEdit{Exempt: new(true)})
	allow(c, "same", device.ProfileEdit{})
	_, _, err := c.A.Provisioning.Claim(t.Context(), "claimed", "secret", somewhere)
	c.Must(err)
	rows := []device.Allowance{{ID: "claimed", Secret: "new"}, {ID: "exempt", Secret: "new"}, {ID: "same", Secret: "secret"}, {ID: "new", Secret: "new"}}
	for _, dryRun := range []bool{true, false} {
		counts, err := c.B.Provisioning.Allow(t.Context(), servicetest.Operator, rows, devices.ImportOptions{DryRun: dryRun})
		c.Must(err)
		servicetest.Equal(t, counts, device.AllowCounts{Added: 1, Updated: 1, Unchanged: 1, Claimed: 1})
	}
	device, _, err := c.A.Provisioning.Claim(t.Context(), "exempt", "new", somewhere)
	c.Must(err)
	servicetest.Equal(t, device.Exempt, true)
}

// askForCode returns what a person would type, and what the device polls with.
func askForCode(c *servicetest.Cluster, id string, ttl time.Duration) (provisioning.CodeEntry, string) {
	activation, deviceCode, err := c.A.Provisioning.BeginActivation(c.Context(), id, ttl)
	c.Must(err)
	return provisioning.CodeEntry{Code: " " + strings.ToLower(string(activation.Code)), From: somewhere}, deviceCode
}

func TestCodeWorksOnceAndOnlyForItsDevice(t *testing.T) {
	c := servicetest.NewCluster(t)
	entry, deviceCode := askForCode(c, "ac", time.Hour)
	collect := func(id, deviceCode string, want error) string {
		t.Helper()
		_, key, err := c.B.Provisioning.CollectActivation(t.Context(), id, deviceCode)
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		return key
	}
	collect("ac", deviceCode, provisioning.ErrActivationPending)
	_, err := c.B.Provisioning.ActivateAtHome(t.Context(), servicetest.Resident("elm-1"), entry)
	c.Must(err)
	_, err = c.A.Provisioning.ActivateAtHome(t.Context(), servicetest.Resident("elm-2"), entry)
	c.Refused(err, fleet.ErrNotFound, "work once")

	collect("other", deviceCode, provisioning.ErrActivationExpired)
	collect("ac", entry.Code, provisioning.ErrActivationExpired)
	collect("ac", deviceCode, nil) // an answer that is lost
	key := collect("ac", deviceCode, nil)
	servicetest.Equal(t, []any{logIn(c, "ac", key), c.Device("ac").HousingUnit}, []any{true, "elm-1"})
	collect("ac", deviceCode, provisioning.ErrActivationExpired)

	entry, deviceCode = askForCode(c, "denied", time.Hour)
	c.Must(c.B.Provisioning.DenyActivation(t.Context(), servicetest.Operator, entry))
	collect("denied", deviceCode, provisioning.ErrActivationDenied)

	entry, deviceCode = askForCode(c, "late", -time.Second)
	_, err = c.A.Provisioning.ActivateAtHome(t.Context(), servicetest.Resident("elm-1"), entry)
	c.Refused(err, fleet.ErrNotFound, "expire")
	collect("late", deviceCode, provisioning.ErrActivationExpired)
}

func TestCodeTakesOverAnIDOnlyIfAnOperatorHasRevokedIt(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(device.Enrollment{ID: "ac"})
	allow(c, "listed", device.ProfileEdit{})
	home := device.ProfileEdit{HousingUnit: new("elm-1")}
	entry, _ := askForCode(c, "listed", time.Hour)
	_, err := c.A.Provisioning.ApproveActivation(t.Context(), servicetest.Operator, entry, home)
	c.Refused(err, fleet.ErrConflict, "allow list")

	entry, _ = askForCode(c, "ac", time.Hour)
	_, err = c.A.Provisioning.ApproveActivation(t.Context(), servicetest.Operator, entry, home)
	c.Refused(err, fleet.ErrConflict, "already enrolled")
	_, err = c.A.Devices.Revoke(t.Context(), servicetest.Operator, "ac")
	c.Must(err)
	_, err = c.A.Provisioning.ActivateAtHome(t.Context(), servicetest.Resident("elm-1"), entry)
	c.Refused(err, fleet.ErrConflict, "already enrolled")
	device, err := c.A.Provisioning.ApproveActivation(t.Context(), servicetest.Operator, entry, home)
	c.Must(err)
	servicetest.Equal(t, device.Number, 0)
}

func TestRevokedUnitCannotCollectItsSuccessorsKey(t *testing.T) {
	c := servicetest.NewCluster(t)
	approve := func() (deviceCode string) {
		entry, deviceCode := askForCode(c, "ac", time.Hour)
		_, err := c.A.Provisioning.ApproveActivation(t.Context(), servicetest.Operator, entry, device.ProfileEdit{HousingUnit: new("elm-1")})
		c.Must(err)
		return deviceCode
	}
	mistaken := approve()
	_, err := c.A.Devices.Revoke(t.Context(), servicetest.Operator, "ac")
	c.Must(err)
	right := approve()
	_, _, err = c.B.Provisioning.CollectActivation(t.Context(), "ac", mistaken)
	c.Refused(err, fleet.ErrNotFound, "has expired or been used")
	_, key, err := c.B.Provisioning.CollectActivation(t.Context(), "ac", right)
	c.Must(err)
	servicetest.Equal(t, logIn(c, "ac", key), true)
}

func TestDeletedDevicesDataIsErasedOnceItIsDue(t *testing.T) {
	c := servicetest.NewCluster(t)
	now := time.Now()
	for number, id := range []string{"gone", "kept"} {
		allow(c, id, device.ProfileEdit{})
		_, _, err := c.A.Provisioning.Claim(t.Context(), id, "secret", somewhere)
		c.Must(err)
		c.Must(c.Readings.AppendReadings(t.Context(), 0, []reading.Reading{{Device: uint32(number), Time: now, ReceivedAt: now}}))
		c.Must(c.Store.SavePresence(t.Context(), "a", roaring.New(), []device.TraceEvent{{Device: uint32(number)}}))
	}
	stored := func(number fleet.DeviceNumber, id string) []bool {
		_, noReading := c.Readings.LatestReading(t.Context(), 0, number)
		_, noEntry := c.A.Provisioning.AllowEntry(t.Context(), servicetest.Operator, id)
		trace, err := c.Store.Trace(t.Context(), number)
		c.Must(err)
		return []bool{noReading == nil, noEntry == nil, len(trace) > 0}
	}
	c.Must(c.A.Devices.Delete(t.Context(), servicetest.Operator, "gone"))
	c.Revision()

	c.Must(c.B.Devices.EraseDeleted(t.Context(), now))
	servicetest.Equal(t, stored(0, "gone"), []bool{true, true, true})
	c.Must(c.B.Devices.EraseDeleted(t.Context(), now.Add(time.Hour)))
	servicetest.Equal(t, stored(0, "gone"), []bool{false, false, false})
	servicetest.Equal(t, stored(1, "kept"), []bool{true, true, true})
	servicetest.Equal(t, c.B.Registry.Unerased().IsEmpty(), true)
}
