package storetest

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (f *fixture) allowEntry(id string) fleet.AllowEntry {
	profile := fleet.ProfileEdit{HousingUnit: new("élm <12>"), Exempt: new(false), Attributes: map[string]string{"model": `\u0000`}}
	return fleet.Allowance{ID: id, Secret: "secret", ProfileEdit: profile}.Entry(f.now)
}

func (f *fixture) wantAllowList(after string, limit int, want ...fleet.AllowEntry) {
	f.Helper()
	got, err := f.store.ListAllowEntries(f.ctx, after, limit)
	f.ok(err)
	f.equal("allow list", got, want)
}

func (f *fixture) wantActivation(code fleet.UserCode, want fleet.Activation) {
	f.Helper()
	got, err := f.store.Activation(f.ctx, code)
	f.ok(err)
	f.equal("activation", got, want)
}

var provisioningPromises = promises{
	"AllowListIsPagedInTheByteOrderOfItsIDs": func(f *fixture) {
		upper, lower, longer := f.allowEntry("B"), f.allowEntry("a"), f.allowEntry("a-1")
		f.ok(f.store.SaveAllowEntries(f.ctx, []fleet.AllowEntry{longer, lower, upper}))
		f.wantAllowList("", 2, upper, lower)
		f.wantAllowList("a", 2, longer)
		for _, text := range unstorableText {
			_, err := f.store.ListAllowEntries(f.ctx, text, 1)
			f.ok(err)
		}
		f.ok(f.store.DeleteAllowEntry(f.ctx, "a"))
		found, err := f.store.AllowEntries(f.ctx, []string{"a", "B", "b"})
		f.ok(err)
		f.equal("entries", found, map[string]fleet.AllowEntry{"B": upper})
	},

	"ClaimIsStoredWithItsDeviceOrNotAtAllAndIsNeverOverwritten": func(f *fixture) {
		device := f.newDevices(1)[0]
		device.KeyUnused = true
		open := f.allowEntry(device.ID)
		f.ok(f.store.SaveAllowEntries(f.ctx, []fleet.AllowEntry{open}))
		claimed := open
		claimed.ClaimedAt = f.now
		claim := store.Provisioned{Devices: []fleet.Device{device}, Entries: []fleet.AllowEntry{claimed}}

		f.refused(f.store.SaveProvisioned(f.ctx, 1, claim, f.now), store.ErrStale)
		f.wantAllowList("", 10, open)
		f.wantDevices(0, nil)

		f.ok(f.store.SaveProvisioned(f.ctx, 0, claim, f.now))
		f.ok(f.store.SaveAllowEntries(f.ctx, []fleet.AllowEntry{open}))
		f.wantAllowList("", 10, claimed)
		f.wantDevices(0, atRevision(1, device))
	},

	"ActivationCodeIsTakenOnceAndKeptUntilItExpires": func(f *fixture) {
		first, _ := fleet.NewActivation("ac-1", f.now.Add(time.Minute))
		f.wantActivation(first.Code, fleet.Activation{})
		f.ok(f.store.AddActivation(f.ctx, first))
		rival := first
		rival.DeviceID = "ac-2"
		f.refused(f.store.AddActivation(f.ctx, rival), store.ErrStale)
		f.wantActivation(first.Code, first)

		first.State, first.ExpiresAt = fleet.ActivationDenied, f.now.Add(time.Hour)
		f.ok(f.store.SaveProvisioned(f.ctx, 0, store.Provisioned{Activations: []fleet.Activation{first}}, f.now))
		f.ok(f.store.PruneActivations(f.ctx, f.now.Add(time.Hour)))
		f.wantActivation(first.Code, first)
		f.ok(f.store.PruneActivations(f.ctx, f.now.Add(2*time.Hour)))
		f.wantActivation(first.Code, fleet.Activation{})
	},

	"SecondClaimsGatherInOneAlertForEachDevice": func(f *fixture) {
		for _, id := range []string{"ac-1", "ac-2", "ac-1"} {
			f.ok(f.store.RaiseAlert(f.ctx, fleet.SecondClaim(id, "192.0.2.1", f.now)))
		}
		counts := make(map[string]int)
		for _, alert := range f.alertsToPost(2) {
			counts[alert.Device] = alert.Count
		}
		f.equal("counts", counts, map[string]int{"ac-1": 2, "ac-2": 1})
	},
}
