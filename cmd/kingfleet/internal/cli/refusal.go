package cli

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	quotedOrTime     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\d{4}-\d\d-\d\dT[\d:]{8}Z`)
	aboutTemperature = regexp.MustCompile(`^\w+_c is -?\d`)
	celsius          = regexp.MustCompile(`-?\d+(\.\d+)?( °C)?`)
	typedFahrenheit  = regexp.MustCompile(`\d ?°?[Ff]$`)
)

// Reword puts the server's refusal in the user's zone, and in °F if one of their arguments is.
// Quoted text is the user's own, and stays.
func Reword(refusal string, zone *time.Location, args []string) string {
	if aboutTemperature.MatchString(refusal) && slices.ContainsFunc(args, typedFahrenheit.MatchString) {
		zeroF := float64(FreezingF)
		if strings.HasPrefix(refusal, "offset_c") {
			zeroF = 0
		}
		return celsius.ReplaceAllStringFunc(strings.Replace(refusal, " of °C", "", 1), func(text string) string {
			degrees, _ := strconv.ParseFloat(strings.TrimSuffix(text, " °C"), 64) // the pattern is a number's
			return Rounded(degrees*FahrenheitPerStep+zeroF, 1) + "F"
		})
	}
	return quotedOrTime.ReplaceAllStringFunc(refusal, func(text string) string {
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			return at.In(zone).Format(time.RFC3339)
		}
		return text
	})
}
