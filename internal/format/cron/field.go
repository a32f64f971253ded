package cron

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A field is one position of an expression, and the values that it may hold.
type field struct {
	name     string
	min, max int
	names    []string // of min, min+1 and so on
	linear   bool     // a range may not wrap from max to min
}

// A name is written in full, or as its first three letters.
var (
	monthNames   = strings.Fields("JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER")
	weekdayNames = strings.Fields("SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY")
)

var (
	secondField  = field{name: "second", max: 59}
	minuteField  = field{name: "minute", max: 59}
	hourField    = field{name: "hour", max: 23}
	dayField     = field{name: "day of month", min: 1, max: 31}
	monthField   = field{name: "month", min: 1, max: 12, names: monthNames}
	weekdayField = field{name: "day of week", min: 1, max: 7, names: weekdayNames}
	yearField    = field{name: "year", min: 1970, max: 2199, linear: true}
)

// values reads a list of values, ranges and steps, and returns what it holds, in order.
func (f field) values(list string) ([]int, error) {
	var values []int
	for item := range strings.SplitSeq(list, ",") {
		first, last, step, err := f.progression(item)
		if err != nil {
			return nil, err
		}
		for v := first; v <= last; v += step {
			values = append(values, f.min+(v-f.min)%f.size())
		}
	}
	slices.Sort(values)
	return slices.Compact(values), nil
}

func (f field) set(list string) (set, error) {
	values, err := f.values(list)
	return setOf(values), err
}

func (f field) size() int { return f.max - f.min + 1 }

// progression reads one item of a list. In a range that wraps, last lies beyond max.
func (f field) progression(item string) (first, last, step int, err error) {
	span, stepText, stepped := strings.Cut(item, "/")
	longestStep := f.size()
	if span == "*" || span == "" && stepped {
		first, last = f.min, f.max
		longestStep = min(longestStep, f.max) // Quartz takes 0/60, but not */60
	} else if first, last, err = f.span(span, stepped); err != nil {
		return 0, 0, 0, err
	}
	if !stepped {
		return first, last, 1, nil
	}
	step, err = field{name: f.name + " step", min: 1, max: longestStep}.value(stepText)
	return first, last, step, err
}

func (f field) span(text string, stepped bool) (first, last int, err error) {
	firstText, lastText, ranged := strings.Cut(text, "-")
	if ranged && (firstText == "" || lastText == "") {
		return 0, 0, fmt.Errorf("%s range %q lacks an end; give both, from %s", f.name, text, f.choices())
	}
	if first, err = f.value(firstText); err != nil {
		return 0, 0, err
	}
	switch {
	case !ranged && stepped:
		return first, f.max, nil
	case !ranged:
		return first, first, nil
	}
	if last, err = f.value(lastText); err != nil || first <= last {
		return first, last, err
	}
	if f.linear {
		return 0, 0, fmt.Errorf("%s range %s runs backward; put the earlier one first", f.name, text)
	}
	return first, last + f.size(), nil
}

// value reads one number or name.
func (f field) value(text string) (int, error) {
	if i := slices.IndexFunc(f.names, func(name string) bool { return text == name || text == name[:3] }); i >= 0 {
		return f.min + i, nil
	}
	if text == "" {
		return 0, fmt.Errorf("%s is missing; use %s", f.name, f.choices())
	}
	if strings.Trim(text, digits) != "" {
		return 0, fmt.Errorf("%s %q is not understood; use %s", f.name, text, f.choices())
	}
	v, err := strconv.Atoi(text)
	if err != nil || v < f.min || v > f.max {
		return 0, fmt.Errorf("%s %s is out of range; use %s", f.name, text, f.choices())
	}
	return v, nil
}

const digits = "0123456789"

func (f field) choices() string {
	if f.names == nil {
		return fmt.Sprintf("%d to %d", f.min, f.max)
	}
	return fmt.Sprintf("%d (%.3s) to %d (%.3s)", f.min, f.names[0], f.max, f.names[len(f.names)-1])
}
