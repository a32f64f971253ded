package fleet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Target says whom a command is for. A device must match every field that is set.
//
// The names are pointers so that an empty one, as from an unset shell variable,
// is refused rather than dropped, which would widen the audience.
type Target struct {
	Device       *string  `json:"device,omitempty"`
	Devices      []string `json:"devices,omitzero"`
	HousingUnit  *string  `json:"housing_unit,omitempty"`
	Neighborhood *string  `json:"neighborhood,omitempty"`
	Feeder       *string  `json:"feeder,omitempty"`
	Tag          *string  `json:"tag,omitempty"`
	All          bool     `json:"all,omitempty"`
}

func (t *Target) UnmarshalJSON(data []byte) error {
	type plain Target
	return DecodeTarget(data, (*plain)(t))
}

// DecodeTarget refuses a null, which would otherwise count as left out and so
// widen the audience. So would a misspelled field.
func DecodeTarget(data []byte, target any) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return Invalidf(`target is not a JSON object; write it as {"device": "ac-17"}`)
	}
	for name, value := range fields {
		if string(value) == "null" {
			return Invalidf("target's %.40q is null; give its name, or leave the field out", name)
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(target)
}

type targetName struct {
	field string
	value *string
}

func (t Target) names() []targetName {
	return []targetName{
		{"device", t.Device}, {"housing_unit", t.HousingUnit},
		{"neighborhood", t.Neighborhood}, {"feeder", t.Feeder}, {"tag", t.Tag},
	}
}

// Validate makes sure that only "all" can ever mean the whole fleet.
func (t Target) Validate() error {
	if t.Devices != nil && len(t.Devices) == 0 {
		return Invalidf("target's devices is empty; list at least one id")
	}
	named := t.All || t.Devices != nil
	for _, name := range t.names() {
		if name.value != nil && *name.value == "" {
			return Invalidf("target's %s is empty; give its name", name.field)
		}
		named = named || name.value != nil
	}
	if !named {
		return Invalidf(`target is missing; give a device, devices, housing_unit, neighborhood, feeder or tag, or "all": true`)
	}
	return nil
}

// OneHome reports whether t names one device or one housing unit. A list never
// does, or what an exempt device is sent would depend on how long a list turned out.
func (t Target) OneHome() bool { return t.Device != nil || t.HousingUnit != nil }

// MayLoseDevices reports whether t names a group that a device can leave while it stays in its home.
func (t Target) MayLoseDevices() bool {
	return t.Neighborhood != nil || t.Feeder != nil || t.Tag != nil
}

// Includes reports whether t names such a group, and another target names that group or a part of it.
func (t Target) Includes(other Target) bool {
	others := other.names()
	for i, name := range t.names() {
		if name.value != nil && (others[i].value == nil || *others[i].value != *name.value) {
			return false
		}
	}
	return t.MayLoseDevices() && (t.Devices == nil || len(t.Devices) > 0 && slices.Equal(t.Devices, other.Devices))
}

// PicksNobody refuses a target that has no devices, or only deactivated ones.
func (t Target) PicksNobody(deactivated bool) error {
	if deactivated && t.Device != nil {
		return Invalidf("target's device %q is deactivated; reactivate it first", *t.Device)
	}
	return Invalidf("no device is in %s; check the target against the list of devices", t)
}

func (t Target) String() string {
	var parts []string
	for _, name := range t.names() {
		if name.value != nil {
			parts = append(parts, fmt.Sprintf("%s %.128q", strings.ReplaceAll(name.field, "_", " "), *name.value))
		}
	}
	if t.Devices != nil {
		parts = append(parts, fmt.Sprintf("a list of %d", len(t.Devices)))
	}
	if len(parts) == 0 && t.All {
		return "the whole fleet"
	}
	return strings.Join(parts, " and ")
}
