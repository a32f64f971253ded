package devicetype

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// MaxReturn bounds the time that a device may take to resume.
const MaxReturn = 4 * time.Hour

// ResumeWithin is how every command that curtails or restores gives its return.
var ResumeWithin = NewParam("resume_within", `a duration from "0s" to "4h"`, fleet.Between(0, fleet.Duration(MaxReturn)))

// A Param says what one parameter of a command may be.
type Param struct {
	name, advice string
	accepts      func(json.RawMessage) bool
	isDuration   bool
}

// NewParam returns a parameter whose value is a T that passes a test. advice tells a person what to give.
func NewParam[T any](name, advice string, accepts func(T) bool) Param {
	_, isDuration := any(*new(T)).(fleet.Duration)
	return Param{name: name, advice: advice, isDuration: isDuration, accepts: func(raw json.RawMessage) bool {
		var value *T
		return json.Unmarshal(raw, &value) == nil && value != nil && accepts(*value)
	}}
}

// CheckParams refuses parameters that do not fit the command, which has a name.
func (c Command) CheckParams(command string, raw json.RawMessage) error {
	var params map[string]json.RawMessage
	if json.Unmarshal(raw, &params) != nil {
		return fleet.Invalidf("the params of %s must be a JSON object", command)
	}
	allowed := slices.Concat(c.ExactlyOneOf, c.Optional)
	var names []string
	for _, param := range allowed {
		names = append(names, param.name)
	}
	if err := checkSpelling(raw, names); err != nil {
		return err
	}
	chosen, choices := 0, len(c.ExactlyOneOf)
	for _, name := range slices.Sorted(maps.Keys(params)) {
		switch i := slices.Index(names, name); {
		case i < 0 && c.TakesOthers:
		case i < 0:
			return fleet.Invalidf("%s has no parameter %.40q; it takes %s", command, name, cmp.Or(strings.Join(names, ", "), "none"))
		case !allowed[i].accepts(params[name]):
			return fleet.Invalidf("%s is %.40s; give %s", name, params[name], allowed[i].advice)
		case i < choices:
			chosen++
		}
	}
	switch {
	case choices == 1 && chosen == 0:
		return fleet.Invalidf("%s needs %s: %s", command, names[0], allowed[0].advice)
	case choices > 1 && chosen != 1:
		return fleet.Invalidf("%s needs exactly one of %s", command, strings.Join(names[:choices], ", "))
	}
	return nil
}

// ForFirmware returns valid parameters with each duration as firmware reads it: "1h30m0s" for "90 min".
// Parameters that need no such change keep their bytes.
func (c Command) ForFirmware(raw json.RawMessage) json.RawMessage {
	var params map[string]json.RawMessage
	_ = json.Unmarshal(raw, &params)
	for _, param := range slices.Concat(c.ExactlyOneOf, c.Optional) {
		var text string
		if !param.isDuration || json.Unmarshal(params[param.name], &text) != nil {
			continue
		}
		if _, err := time.ParseDuration(text); err != nil {
			d, _ := fleet.ParseDuration(text)
			params[param.name], _ = json.Marshal(fleet.Duration(d))
			raw, _ = json.Marshal(params)
		}
	}
	return raw
}

// checkSpelling refuses a known parameter that is given twice or in another
// case. Firmware might read that one, and not the one that was checked.
func checkSpelling(object json.RawMessage, known []string) error {
	seen := make(map[string]bool)
	decoder := json.NewDecoder(bytes.NewReader(object))
	_, err := decoder.Token() // the opening brace
	for ; err == nil && decoder.More(); err = decoder.Decode(new(json.RawMessage)) {
		key, _ := decoder.Token()
		name, _ := key.(string)
		i := slices.IndexFunc(known, func(param string) bool { return strings.EqualFold(param, name) })
		switch {
		case i < 0:
		case known[i] != name:
			return fleet.Invalidf("a parameter is named %q; write it as %s", name, known[i])
		case seen[name]:
			return fleet.Invalidf("%s is given twice; keep one", name)
		}
		seen[name] = true
	}
	return err
}
