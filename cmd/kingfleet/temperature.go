package main

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const (
	freezingF         = 32
	fahrenheitPerStep = 1.8
)

// A temperatureParam is a built-in parameter in °C, named without its _c.
type temperatureParam struct {
	stem  string
	zeroF float64 // what 0 °C is in °F: 0 for a difference
}

var (
	temperatureParams = []temperatureParam{{"target", freezingF}, {"offset", 0}, {"ceiling", freezingF}}
	temperatureText   = regexp.MustCompile(`^(-?\d{1,4}(?:\.\d+)?) ?°?([CcFf]?)$`)
)

// takesTemperatures keeps us from reinterpreting the parameters of someone else's command.
func takesTemperatures(cmd string) bool {
	return cmd == command.Shed || cmd == command.SetTarget
}

// inCelsius rewrites target_c=80F and target_f=80 alike as target_c=26.67, and leaves any other parameter.
func inCelsius(command, key, value string) (string, string) {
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
	return stem + "_c", rounded((degrees-temperatureParams[i].zeroF)/fahrenheitPerStep, 2)
}

func bothScales(celsius, zeroF float64) string {
	return fmt.Sprintf("%s °C (%s °F)", rounded(celsius, 2), rounded(celsius*fahrenheitPerStep+zeroF, 1))
}

// describeTemperatures adds a row in both scales for each temperature that a command sets.
func describeTemperatures(t *table, command string, raw json.RawMessage) {
	var params map[string]any
	if !takesTemperatures(command) || json.Unmarshal(raw, &params) != nil {
		return
	}
	for _, p := range temperatureParams {
		if celsius, ok := params[p.stem+"_c"].(float64); ok {
			t.row("  "+p.stem+"_c", bothScales(celsius, p.zeroF))
		}
	}
}

func rounded(number float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Round(number*scale)/scale, 'f', -1, 64)
}
