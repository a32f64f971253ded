package api

import (
	"encoding/json"
	"time"
)

// A DeviceState is what a device last reported, and what it is to have.
type DeviceState struct {
	Reported   map[string]ReportedField `json:"reported" doc:"The last value of each field, whichever reading had it."`
	Dropped    []DroppedField           `json:"dropped,omitempty" doc:"Some fields that are in its readings, but are not kept here."`
	LastSeen   time.Time                `json:"last_seen,omitzero" doc:"Absent if it never connected."`
	Incomplete bool                     `json:"incomplete,omitempty" doc:"Set while its scale unit does not answer, or its earlier readings are still being read."`
	DesiredState
}

// A ReportedField is a value as the device spelled it, and the time of its reading.
type ReportedField struct {
	Value       json.RawMessage `json:"value"`
	Time        time.Time       `json:"time"`
	Implausible bool            `json:"implausible,omitempty" doc:"Set if the value is in no figure."`
}

// A DroppedField says why a field is not in a device's state.
type DroppedField struct {
	Field  string `json:"field"`
	Reason string `json:"reason" enum:"name_too_long,value_too_large,too_many_fields"`
}
