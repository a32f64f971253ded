package fleet

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"
)

const (
	// DefaultScaleUnitSize is how many devices keep their readings in one place.
	DefaultScaleUnitSize = 50_000

	// MaxImportRows bounds one import.
	MaxImportRows = 5_000_000

	maxTags           = 64
	maxAttributes     = 64
	maxAttributeValue = 1024
	maxRatedKW        = 1_000_000
)

// A DeviceNumber is a device's place in a bitmap. Numbers are dense and never reused.
type DeviceNumber = uint32

// A ScaleUnit says where a device's readings live. The first is 0.
type ScaleUnit uint32

// A Revision orders stored changes as they committed.
type Revision uint64

// A Profile is what people say about a device.
type Profile struct {
	HousingUnit  string            `json:"housing_unit,omitempty"`
	Neighborhood string            `json:"neighborhood,omitempty"`
	Feeder       string            `json:"feeder,omitempty"`
	Gateway      string            `json:"gateway,omitempty"`
	RatedKW      float64           `json:"rated_kw,omitempty"`
	Exempt       bool              `json:"exempt,omitempty"`
	Tags         []string          `json:"tags,omitempty"`
	Attributes   map[string]string `json:"attributes,omitempty"`
}

// A Device is one enrolled unit.
type Device struct {
	Number DeviceNumber `json:"number"`
	ID     string       `json:"id"`
	Profile
	Slot       Slot      `json:"slot"`
	ScaleUnit  ScaleUnit `json:"scale_unit"`
	KeyHash    KeyHash   `json:"key_hash,omitzero"`
	EnrolledAt time.Time `json:"enrolled_at,omitzero"`

	History *Past `json:"past,omitempty"`

	// IsGateway marks an identity that acts for other devices. It is in no audience.
	IsGateway bool `json:"is_gateway,omitempty"`

	// Deactivated keeps a device's key and data, but lets it neither log in nor be addressed.
	Deactivated bool `json:"deactivated,omitempty"`

	// KeyUnused is set from provisioning to the first login, while the device may ask for another key.
	KeyUnused bool `json:"key_unused,omitempty"`

	// Deleted leaves only the number and id, by which past commands name the device.
	Deleted bool `json:"deleted,omitempty"`

	// Revision is set by the store. Of two versions of a device, the higher one holds.
	Revision Revision `json:"revision,omitempty"`
}

// Revoked reports whether no key lets the device in.
func (d *Device) Revoked() bool { return d.KeyHash == KeyHash{} }

var deviceIDPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]*$`)

// ValidateDeviceID accepts only ids that are safe as a topic level and as a path segment.
func ValidateDeviceID(id string) error {
	switch {
	case id == "":
		return Invalidf("id is empty; give each device an id, such as ac-17")
	case len(id) > maxNameLength:
		return Invalidf("id has %d characters; the most is %d", len(id), maxNameLength)
	case !deviceIDPattern.MatchString(id):
		return Invalidf("id is %q; use only A-Z a-z 0-9 . _ : - and begin with a letter or digit", id)
	}
	return nil
}

// Validate reports the first fault in p.
func (p Profile) Validate() error {
	switch {
	case !(p.RatedKW >= 0 && p.RatedKW <= maxRatedKW): // also refuses NaN
		return Invalidf("rated_kw is %v; give a number of kilowatts, such as 3.6", p.RatedKW)
	case len(p.Tags) > maxTags:
		return Invalidf("there are %d tags; the most is %d", len(p.Tags), maxTags)
	case slices.Contains(p.Tags, ""):
		return Invalidf("a tag is empty; name it or remove it")
	case p.Attributes[""] != "":
		return Invalidf("an attribute has no name; name it or remove it")
	case len(p.Attributes) > maxAttributes:
		return Invalidf("there are %d attributes; the most is %d", len(p.Attributes), maxAttributes)
	}
	err := cmp.Or(
		validateText("housing_unit", p.HousingUnit, maxNameLength),
		validateText("neighborhood", p.Neighborhood, maxNameLength),
		validateText("feeder", p.Feeder, maxNameLength),
		validateText("gateway", p.Gateway, maxNameLength),
	)
	for _, tag := range p.Tags {
		err = cmp.Or(err, validateText("a tag", tag, maxNameLength))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Attributes)) {
		err = cmp.Or(err, validateText("an attribute's name", name, maxNameLength), validateText(name, p.Attributes[name], maxAttributeValue))
	}
	return err
}

// A ProfileEdit changes the fields that it sets and leaves the others.
type ProfileEdit struct {
	HousingUnit  *string   `json:"housing_unit,omitempty"`
	Neighborhood *string   `json:"neighborhood,omitempty"`
	Feeder       *string   `json:"feeder,omitempty"`
	Gateway      *string   `json:"gateway,omitempty"`
	RatedKW      *float64  `json:"rated_kw,omitempty"`
	Exempt       *bool     `json:"exempt,omitempty"`
	Tags         *[]string `json:"tags,omitempty"`

	// Attributes are merged by name; an empty value removes one.
	Attributes map[string]string `json:"attributes,omitempty"`
}

// Apply returns p as edited, and the names of the fields that changed.
func (e ProfileEdit) Apply(p Profile) (edited Profile, changed []string) {
	note := func(field string, differs bool) {
		if differs {
			changed = append(changed, field)
		}
	}
	note("housing_unit", overwrite(&p.HousingUnit, e.HousingUnit))
	note("neighborhood", overwrite(&p.Neighborhood, e.Neighborhood))
	note("feeder", overwrite(&p.Feeder, e.Feeder))
	note("gateway", overwrite(&p.Gateway, e.Gateway))
	note("rated_kw", overwrite(&p.RatedKW, e.RatedKW))
	note("exempt", overwrite(&p.Exempt, e.Exempt))
	if e.Tags != nil {
		tags := slices.Compact(slices.Sorted(slices.Values(*e.Tags)))
		note("tags", !slices.Equal(p.Tags, tags))
		p.Tags = tags
	}
	if len(e.Attributes) > 0 {
		merged := make(map[string]string)
		maps.Copy(merged, p.Attributes)
		maps.Copy(merged, e.Attributes)
		maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
		note("attributes", !maps.Equal(p.Attributes, merged))
		p.Attributes = merged
	}
	return p, changed
}

// Additions returns e without what would clear a field or end an exemption.
func (e ProfileEdit) Additions() ProfileEdit {
	e.HousingUnit, e.Neighborhood, e.Feeder = unlessZero(e.HousingUnit), unlessZero(e.Neighborhood), unlessZero(e.Feeder)
	e.Gateway, e.RatedKW, e.Exempt = unlessZero(e.Gateway), unlessZero(e.RatedKW), unlessZero(e.Exempt)
	if e.Tags != nil && len(*e.Tags) == 0 {
		e.Tags = nil
	}
	e.Attributes = maps.Clone(e.Attributes)
	maps.DeleteFunc(e.Attributes, func(_, value string) bool { return value == "" })
	return e
}

// EditTo returns the least edit that makes p into next.
func (p *Profile) EditTo(next *Profile) ProfileEdit {
	edit := ProfileEdit{
		HousingUnit:  ifOther(p.HousingUnit, next.HousingUnit),
		Neighborhood: ifOther(p.Neighborhood, next.Neighborhood),
		Feeder:       ifOther(p.Feeder, next.Feeder),
		Gateway:      ifOther(p.Gateway, next.Gateway),
		RatedKW:      ifOther(p.RatedKW, next.RatedKW),
		Exempt:       ifOther(p.Exempt, next.Exempt),
	}
	if !slices.Equal(p.Tags, next.Tags) {
		edit.Tags = new(append([]string{}, next.Tags...))
	}
	if !maps.Equal(p.Attributes, next.Attributes) {
		edit.Attributes = make(map[string]string)
		for name := range p.Attributes {
			edit.Attributes[name] = ""
		}
		maps.Copy(edit.Attributes, next.Attributes)
		maps.DeleteFunc(edit.Attributes, func(name, value string) bool { return p.Attributes[name] == value })
	}
	return edit
}

func ifOther[T comparable](old, value T) *T {
	if value == old {
		return nil
	}
	return new(value)
}

func unlessZero[T comparable](value *T) *T {
	var zero T
	if value == nil {
		return nil
	}
	return ifOther(zero, *value)
}

func overwrite[T comparable](field, value *T) (changed bool) {
	if value == nil || *field == *value {
		return false
	}
	*field = *value
	return true
}

// An Enrollment asks for a device: one row of an import, or one call to the API.
type Enrollment struct {
	ID string `json:"id"`
	ProfileEdit

	// Key is one that the device already has. Without it, the server makes one.
	Key string `json:"key,omitempty"`
}

// Validate reports the first fault in e.
func (e Enrollment) Validate() error {
	profile, _ := e.Apply(Profile{})
	return cmp.Or(ValidateDeviceID(e.ID), profile.Validate(), ValidateKey(e.Key))
}
