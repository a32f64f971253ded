package cron

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

var unixWeekdayField = field{name: "day of week", max: 7, names: append(slices.Clone(weekdayNames), "SUNDAY")}

// parseUnix reads minute, hour, day of month, month and day of week.
func parseUnix(fields []string) (calendar, error) {
	if slices.ContainsFunc(fields, func(list string) bool { return slices.Contains(strings.Split(list, ","), "") }) {
		return calendar{}, errors.New("a list has an empty item; remove the extra comma") // robfig lets it pass
	}
	if strings.Contains(fields[4], "7") { // a crontab's other Sunday, which robfig refuses
		weekdays, err := unixWeekdayField.values(fields[4])
		if err != nil {
			return calendar{}, err
		}
		list := make([]string, len(weekdays))
		for i, weekday := range weekdays {
			list[i] = strconv.Itoa(weekday % 7)
		}
		fields[4] = strings.Join(list, ",")
	}
	spec, err := robfig.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return calendar{}, fmt.Errorf("%w; five fields are read as Unix cron (minute, hour, day of month, month, "+
			"day of week), so put the second first if you mean Quartz", err)
	}
	return calendarOf(spec.(*robfig.SpecSchedule), fields[1]), nil
}

func parseShorthand(text string) (calendar, error) {
	parsed, _ := robfig.ParseStandard(text) // its error adds nothing to ours
	spec, ok := parsed.(*robfig.SpecSchedule)
	if !ok {
		return calendar{}, errors.New("unknown @ form; use @yearly, @monthly, @weekly, @daily, @hourly or @every 10m")
	}
	return calendarOf(spec, ""), nil
}

// calendarOf keeps robfig's reading of the fields, and leaves out its handling of clock changes.
func calendarOf(spec *robfig.SpecSchedule, hourText string) calendar {
	const star = 63 // the bit that robfig sets in a field given as *
	days, weekdays := set(spec.Dom), set(spec.Dow)
	return calendar{
		seconds: set(spec.Second),
		minutes: set(spec.Minute),
		hours:   set(spec.Hour),
		months:  set(spec.Month),
		policy:  policyFor(hourText, set(spec.Hour)),
		days: func(wall time.Time) bool {
			onDay, onWeekday := days.has(wall.Day()), weekdays.has(int(wall.Weekday()))
			if days.has(star) || weekdays.has(star) {
				return onDay && onWeekday
			}
			return onDay || onWeekday
		},
	}
}
