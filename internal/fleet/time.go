package fleet

import "time"

// A Duration is a length of time that is written as text, such as "90s" or "2h".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return Invalidf(`%.40q is not a duration; give a number and a unit, such as "90s", "30m" or "2h"`, text)
	}
	*d = Duration(parsed)
	return nil
}

// Earlier is min for times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later is max for times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
