package reading

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/format/laxjson"
)

// zonedLayouts are tried on text that is in upper case and has no spaces after its first, which has become a T.
var zonedLayouts = func() (layouts []string) {
	for _, clock := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", "20060102T150405", "2006/01/02T15:04:05"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", "UTC", "GMT", "Z0700UTC", "GMTZ0700", "UTCZ07:00"} {
			layouts = append(layouts, clock+zone)
		}
	}
	return layouts
}()

// instantIn reads a JSON value that names one instant: a time with its zone, or a Unix time.
func instantIn(value string) (time.Time, bool) {
	text := laxjson.Unpadded(value)
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, true
	}
	if number, ok := numberIn(value); ok {
		return unixTime(text, number), true
	}
	if at, err := time.Parse("Mon, 02 Jan 2006 15:04:05 GMT", text); err == nil { // HTTP's Date
		return at, true
	}
	text, _, _ = strings.Cut(strings.ToUpper(text), "[") // RFC 9557 adds the zone's name
	if len(text) > len("2006-01-02") && text[len("2006-01-02")] == ' ' {
		text = strings.Replace(text, " ", "T", 1)
	}
	text = strings.ReplaceAll(text, " ", "")
	for _, layout := range zonedLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// unixTime tells seconds, milliseconds, microseconds and nanoseconds apart by
// size: from 1973 to 5138, no number is a time in more than one of them.
func unixTime(text string, number float64) time.Time {
	perSecond := int64(1)
	for perSecond < 1e9 && number >= 1e11*float64(perSecond) {
		perSecond *= 1000
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && whole > 0 { // a float would round it
		return time.Unix(whole/perSecond, whole%perSecond*(1e9/perSecond))
	}
	return time.UnixMicro(microseconds(number / float64(perSecond)))
}

// microseconds saturates at 253 years, which a time.Duration still holds.
func microseconds(seconds float64) int64 {
	const most = 8e9
	return int64(math.Round(max(-most, min(seconds, most)) * 1e6))
}
