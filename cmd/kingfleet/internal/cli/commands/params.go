package commands

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
)

// EncodeParams turns KEY=VALUE pairs into a command's parameters.
func EncodeParams(command string, pairs []string) (json.RawMessage, error) {
	params := make(map[string]any, len(pairs))
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, cli.Usagef("--param is %q; write KEY=VALUE, such as target_c=27", pair)
		}
		key, value = InCelsius(command, key, value)
		if _, repeated := params[key]; repeated {
			return nil, cli.Usagef("--param %s is given twice; keep one", key)
		}
		if json.Valid([]byte(value)) {
			params[key] = json.RawMessage(value)
		} else {
			params[key] = value
		}
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(params)
	return encoded.Bytes(), err
}

// A temperatureParam is a built-in parameter in °C, named without its _c.
type temperatureParam struct {
	stem  string
	zeroF float64 // what 0 °C is in °F: 0 for a difference
}

var (
	temperatureParams = []temperatureParam{{"target", cli.FreezingF}, {"offset", 0}, {"ceiling", cli.FreezingF}}
	temperatureText   = regexp.MustCompile(`^(-?\d{1,4}(?:\.\d+)?) ?°?([CcFf]?)$`)
)

// takesTemperatures keeps us from reinterpreting the parameters of someone else's command.
func takesTemperatures(cmd string) bool {
	return cmd == aircon.Shed || cmd == aircon.SetTarget
}

// InCelsius rewrites target_c=80F and target_f=80 alike as target_c=26.67, and leaves any other parameter.
func InCelsius(command, key, value string) (string, string) {
	stem, unit, _ := strings.Cut(key, "_")
	i := slices.IndexFunc(temperatureParams, func(p temperatureParam) bool { return p.stem == stem })
	match := temperatureText.FindStringSubmatch(value)
	if !takesTemperatures(command) || i < 0 || unit != "c" && unit != "f" || match == nil {
		return key, value
	}
	if match[2] != "" {
		unit = strings.ToLower(match[2])
	}
	if unit == "c" {
		return stem + "_c", match[1]
	}
	degrees, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
	return stem + "_c", cli.Rounded((degrees-temperatureParams[i].zeroF)/cli.FahrenheitPerStep, 2)
}

// describeTemperatures adds a row in both scales for each temperature that a command sets.
func describeTemperatures(t *cli.Table, command string, raw json.RawMessage) {
	var params map[string]any
	if !takesTemperatures(command) || json.Unmarshal(raw, &params) != nil {
		return
	}
	for _, p := range temperatureParams {
		if celsius, ok := params[p.stem+"_c"].(float64); ok {
			t.Row("  "+p.stem+"_c", cli.BothScales(celsius, p.zeroF))
		}
	}
}
