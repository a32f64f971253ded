package command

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

// The built-in commands. Any other name passes to the device unchecked.
const (
	SetTarget   = "set_target"
	SetMode     = "set_mode"
	Shed        = "shed"
	Restore     = "restore"
	ReportState = "report_state"
	Configure   = "configure"
	Cancel      = "cancel"
)

// A paramRule says what one parameter of a built-in command may be.
type paramRule struct {
	accepts func(json.RawMessage) bool
	advice  string
}

func ruleFor[T any](advice string, accepts func(T) bool) paramRule {
	return paramRule{advice: advice, accepts: func(raw json.RawMessage) bool {
		var value *T
		return json.Unmarshal(raw, &value) == nil && value != nil && accepts(*value)
	}}
}

var paramRules = map[string]paramRule{
	"target_c":        ruleFor("a number of °C from 16 to 32", isSetPoint),
	"offset_c":        ruleFor("a number of °C from 0.5 to 5", fleet.Between(0.5, 5.0)),
	"ceiling_c":       ruleFor("a number of °C from 16 to the server's limit, 32 by default", fleet.Between(16.0, 40.0)),
	"duty_percent":    ruleFor("a number from 0 to 100", fleet.Between(0.0, 100.0)),
	"resume_within":   ruleFor(`a duration from "0s" to "4h"`, fleet.Between(0, fleet.Duration(MaxReturn))),
	"report_interval": ruleFor(`a duration from "1s" to "24h"`, fleet.Between(fleet.Duration(time.Second), fleet.Duration(24*time.Hour))),
	"mode":            ruleFor("off, cool or fan", isMode),
}

// A builtIn is the shape of one built-in command.
type builtIn struct {
	trait        Trait
	exactlyOneOf []string
	optional     []string
	takesOthers  bool
	needsEnd     bool
	refusesEnd   bool
}

var builtIns = map[string]builtIn{
	SetTarget: {trait: Lasting, exactlyOneOf: []string{"target_c"}, refusesEnd: true},
	SetMode:   {trait: Lasting, exactlyOneOf: []string{"mode"}, refusesEnd: true},
	Shed: {
		trait:        Curtails,
		exactlyOneOf: []string{"target_c", "offset_c", "duty_percent"},
		optional:     []string{"ceiling_c", "resume_within"},
		needsEnd:     true,
	},
	Restore:     {trait: Restores, optional: []string{"resume_within"}},
	ReportState: {trait: Harmless},
	Cancel:      {trait: Harmless},
	Configure:   {trait: Harmless, optional: []string{"report_interval"}, takesOthers: true},
}

func validateBuiltIn(c *Command) error {
	// Firmware that ignores case would take "Shed" for a shed, past every check here.
	name := strings.ToLower(strings.TrimSpace(c.Name))
	shape, known := builtIns[name]
	switch {
	case name == Cancel:
		return fleet.Invalidf("only the server sends cancel; to withdraw a command, cancel it by its id")
	case !known:
		return nil
	case name != c.Name:
		return fleet.Invalidf("name is %q; write the built-in command as %s", c.Name, name)
	case shape.needsEnd && !c.Timed():
		return fleet.Invalidf(`%s needs an end; give ends_at, or a length such as for "2h"`, name)
	case shape.refusesEnd && c.Timed():
		return fleet.Invalidf("%s lasts until it is changed, so it takes no end; for a while only, send shed", name)
	case shape.trait == Restores && c.StartsAt.After(c.CreatedAt):
		return fleet.Invalidf("restore acts at once, so it takes no starts_at; to end a shed early, replace it with a shorter one")
	}
	return shape.validateParams(name, c.Params)
}

func (b builtIn) validateParams(command string, raw json.RawMessage) error {
	var params map[string]json.RawMessage
	if json.Unmarshal(raw, &params) != nil {
		return fleet.Invalidf("the params of %s must be a JSON object", command)
	}
	allowed := slices.Concat(b.exactlyOneOf, b.optional)
	if err := checkSpelling(raw, allowed); err != nil {
		return err
	}
	chosen := 0
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(allowed, name) {
			if b.takesOthers {
				continue
			}
			return fleet.Invalidf("%s has no parameter %.40q; it takes %s", command, name, cmp.Or(strings.Join(allowed, ", "), "none"))
		}
		if rule := paramRules[name]; !rule.accepts(params[name]) {
			return fleet.Invalidf("%s is %.40s; give %s", name, params[name], rule.advice)
		}
		if slices.Contains(b.exactlyOneOf, name) {
			chosen++
		}
	}
	switch {
	case len(b.exactlyOneOf) == 1 && chosen == 0:
		return fleet.Invalidf("%s needs %s: %s", command, b.exactlyOneOf[0], paramRules[b.exactlyOneOf[0]].advice)
	case len(b.exactlyOneOf) > 1 && chosen != 1:
		return fleet.Invalidf("%s needs exactly one of %s", command, strings.Join(b.exactlyOneOf, ", "))
	}
	return nil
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
