package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// ImportOptions says how to run an import.
type ImportOptions struct {
	// DryRun reports the changes and makes none.
	DryRun bool

	// Progress, if set, is told how many of the new and changed devices are written so far.
	Progress func(done, total int)
}

// An ImportResult says what an import changed, or would change, in the order of its rows.
type ImportResult struct {
	Created   []CreatedDevice `json:"created"`
	Updated   []UpdatedDevice `json:"updated"`
	Unchanged int             `json:"unchanged"`

	// KeysIgnored lists the enrolled devices whose row gave a key other than the one that they keep.
	KeysIgnored []string `json:"keys_ignored"`
}

// A CreatedDevice has a Key only if the server made one, which a dry run does not.
type CreatedDevice struct {
	ID  string `json:"id"`
	Key string `json:"key,omitempty"`
}

// An UpdatedDevice names the fields that changed.
type UpdatedDevice struct {
	ID     string   `json:"id"`
	Fields []string `json:"fields"`
}

// Import enrolls the devices that are new and edits the others: all of them, or none.
// It is a conflict if someone else enrolls or changes one of those while it runs.
func (c *Control) Import(ctx context.Context, enrollments []fleet.Enrollment, options ImportOptions) (ImportResult, error) {
	if err := validateImport(enrollments); err != nil {
		return ImportResult{}, err
	}
	plan, err := c.planImport(ctx, enrollments, options.DryRun)
	if err == nil && !options.DryRun && len(plan.devices) > 0 {
		err = c.storeImport(ctx, plan, options.Progress)
	}
	if err != nil {
		return ImportResult{}, err
	}
	return plan.result, nil
}

func validateImport(enrollments []fleet.Enrollment) error {
	if len(enrollments) > fleet.MaxImportRows {
		return fleet.Invalidf("the import has %d devices; the most is %d, so split it", len(enrollments), fleet.MaxImportRows)
	}
	positions := make(map[string]int, len(enrollments))
	for i, enrollment := range enrollments {
		if err := enrollment.Validate(); err != nil {
			return fleet.Invalidf("device %d of the import: %v", i+1, err)
		}
		if first, repeated := positions[enrollment.ID]; repeated {
			return fleet.Invalidf("devices %d and %d of the import are both %q; keep one", first+1, i+1, enrollment.ID)
		}
		positions[enrollment.ID] = i
	}
	return nil
}

// An importPlan is an import worked out against the fleet as it was at one revision.
type importPlan struct {
	revision fleet.Revision
	result   ImportResult

	// devices are those to write. An edited one still has the revision that it was
	// read at; a new one has neither a revision nor a number yet.
	devices []fleet.Device
}

func (c *Control) planImport(ctx context.Context, enrollments []fleet.Enrollment, dryRun bool) (*importPlan, error) {
	revision, err := c.registry.Sync(ctx)
	if err != nil {
		return nil, err
	}
	plan := &importPlan{revision: revision, devices: make([]fleet.Device, 0, len(enrollments))}
	now := time.Now()
	for _, enrollment := range enrollments {
		if enrollment.Gateway != nil {
			if err := c.checkGateway(fleet.Profile{Gateway: *enrollment.Gateway}); err != nil {
				return nil, fleet.Invalidf("device %q: %v", enrollment.ID, err)
			}
		}
		if current := c.registry.Identity(enrollment.ID); current != nil {
			if current.IsGateway {
				return nil, c.checkFree(current.ID)
			}
			if err := plan.update(*current, enrollment, now); err != nil {
				return nil, err
			}
			continue
		}
		device, key := newDevice(enrollment, now)
		if dryRun || enrollment.Key != "" {
			key = ""
		}
		plan.devices = append(plan.devices, device)
		plan.result.Created = append(plan.result.Created, CreatedDevice{device.ID, key})
	}
	return plan, nil
}

func (p *importPlan) update(device fleet.Device, enrollment fleet.Enrollment, now time.Time) error {
	if enrollment.Key != "" && !device.KeyHash.Matches(enrollment.Key) {
		p.result.KeysIgnored = append(p.result.KeysIgnored, device.ID)
	}
	changed := device.Edit(enrollment.ProfileEdit, now)
	if len(changed) == 0 {
		p.result.Unchanged++
		return nil
	}
	if err := device.Validate(); err != nil { // its attributes and the row's may be too many together
		return fleet.Invalidf("device %q: %v", device.ID, err)
	}
	p.devices = append(p.devices, device)
	p.result.Updated = append(p.result.Updated, UpdatedDevice{device.ID, changed})
	return nil
}

// storeImport does the long work outside the editing lock, so that an exemption
// or a revocation can go ahead of it.
func (c *Control) storeImport(ctx context.Context, plan *importPlan, progress func(done, total int)) error {
	if err := c.placeNewDevices(ctx, plan.devices); err != nil {
		return err
	}
	slices.SortFunc(plan.devices, func(a, b fleet.Device) int { return cmp.Compare(a.Number, b.Number) })
	id, err := c.store.StageImport(store.Unaudited(ctx), plan.devices, time.Now(), func(done int) {
		if progress != nil {
			progress(done, len(plan.devices))
		}
	})
	if err != nil {
		return err
	}
	store.AuditOf(ctx).Note("created", len(plan.result.Created))
	store.AuditOf(ctx).Note("updated", len(plan.result.Updated))
	if err := c.publish(ctx, plan, id); err != nil {
		return err
	}
	_, _ = c.registry.Sync(ctx) // the import is stored; if this fails, the next poll brings it
	return nil
}

// publish looks only at what changed since the plan was made, so it gets in between busy writers.
func (c *Control) publish(ctx context.Context, plan *importPlan, id store.ImportID) error {
	planned, checked := plan.dependencies(), plan.revision
	catchUp := func() (err error) {
		var conflict error
		checked, err = c.store.DeviceChanges(ctx, checked, func(changed []fleet.Device) {
			for i := range changed {
				conflict = cmp.Or(conflict, planned.check(&changed[i]))
			}
		})
		return cmp.Or(err, conflict)
	}
	if err := catchUp(); err != nil { // most of it, before anyone has to wait
		return err
	}
	c.editing.Lock()
	defer c.editing.Unlock()
	for {
		if err := c.store.PublishImport(ctx, checked, id, time.Now()); !errors.Is(err, store.ErrStale) {
			return err
		}
		if err := catchUp(); err != nil {
			return err
		}
	}
}

// placeNewDevices numbers those that have never been stored.
func (c *Control) placeNewDevices(ctx context.Context, devices []fleet.Device) error {
	count := 0
	for i := range devices {
		if devices[i].Revision == 0 {
			count++
		}
	}
	if count == 0 {
		return nil
	}
	number, err := c.store.ReserveNumbers(store.Unaudited(ctx), count)
	if err != nil {
		return err
	}
	for i := range devices {
		if device := &devices[i]; device.Revision == 0 {
			c.place(device, number)
			number++
		}
	}
	return nil
}

// dependencies are what an import counts on staying as it was.
type dependencies struct {
	readAt   map[string]fleet.Revision // by the id of each device that it writes
	gateways map[string]bool
	revision fleet.Revision
}

func (p *importPlan) dependencies() dependencies {
	d := dependencies{make(map[string]fleet.Revision, len(p.devices)), make(map[string]bool), p.revision}
	for i := range p.devices {
		device := &p.devices[i]
		d.readAt[device.ID], d.gateways[device.Gateway] = device.Revision, true
	}
	return d
}

// check keeps an import from undoing a change that was made after it read the fleet.
func (d dependencies) check(changed *fleet.Device) error {
	readAt, written := d.readAt[changed.ID]
	switch {
	case changed.Revision <= max(readAt, d.revision):
	case written && readAt == 0 && changed.Deleted: // the id is still free
	case written:
		return fleet.Conflictf("device %q was enrolled, changed or deleted while the import ran, so nothing was imported; check its row and import again", changed.ID)
	case changed.Deleted && d.gateways[changed.ID]:
		return fleet.Conflictf("gateway %q was deleted while the import ran, so nothing was imported; check its devices' rows and import again", changed.ID)
	}
	return nil
}
