package cron_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kingfleet/kingfleet/internal/format/cron"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line may still choose another

// drawList returns the text of a field, and the values that it stands for.
func drawList(t *rapid.T, lowest, highest int) (string, map[int]bool) {
	var items []string
	values := map[int]bool{}
	for range rapid.IntRange(1, 2).Draw(t, "items") {
		first := rapid.IntRange(lowest, highest).Draw(t, "first")
		last := rapid.IntRange(lowest, highest).Draw(t, "last")
		step := rapid.IntRange(1, 5).Draw(t, "step")
		var item string
		switch rapid.IntRange(0, 4).Draw(t, "form") {
		case 0:
			item, last = fmt.Sprint(first), first
		case 1:
			item, step = fmt.Sprintf("%d-%d", first, last), 1
		case 2:
			item = fmt.Sprintf("%d-%d/%d", first, last, step)
		case 3:
			item, last = fmt.Sprintf("%d/%d", first, step), highest
		case 4:
			item, first, last = fmt.Sprintf("*/%d", step), lowest, highest
		}
		items = append(items, item)
		for v, walked := first, 0; ; v, walked = v+1, walked+1 {
			if v > highest {
				v = lowest
			}
			if walked%step == 0 {
				values[v] = true
			}
			if v == last {
				break
			}
		}
	}
	return strings.Join(items, ","), values
}

func keep(dates []time.Time, wanted func(time.Time) bool) []time.Time {
	return slices.DeleteFunc(slices.Clone(dates), func(d time.Time) bool { return !wanted(d) })
}

// at returns dates[i] as a list, which is empty if there is no such date.
func at(dates []time.Time, i int) []time.Time {
	if i < 0 || i >= len(dates) {
		return nil
	}
	return dates[i : i+1]
}

func closestWorkday(month, target []time.Time) []time.Time {
	if target == nil {
		return nil
	}
	workdays := keep(month, func(d time.Time) bool { return d.Weekday() != time.Saturday && d.Weekday() != time.Sunday })
	return []time.Time{slices.MinFunc(workdays, func(a, b time.Time) int {
		return int(a.Sub(target[0]).Abs().Hours() - b.Sub(target[0]).Abs().Hours())
	})}
}

// drawDays returns the two day fields, and a function that picks their dates out of a whole month.
func drawDays(t *rapid.T) (ofMonth, ofWeek string, pick func(month []time.Time) []time.Time) {
	n, weekday := rapid.IntRange(0, 30).Draw(t, "n"), rapid.IntRange(1, 7).Draw(t, "weekday")
	onWeekday := func(m []time.Time) []time.Time {
		return keep(m, func(d time.Time) bool { return int(d.Weekday())+1 == weekday })
	}
	switch rapid.IntRange(0, 6).Draw(t, "days") {
	case 0:
		return fmt.Sprint("L-", n), "?", func(m []time.Time) []time.Time { return at(m, len(m)-1-n) }
	case 1:
		return fmt.Sprint(n+1, "W"), "?", func(m []time.Time) []time.Time { return closestWorkday(m, at(m, n)) }
	case 2:
		return fmt.Sprint("L-", n, "W"), "?", func(m []time.Time) []time.Time { return closestWorkday(m, at(m, len(m)-1-n)) }
	case 3:
		return "?", fmt.Sprint(weekday, "L"), func(m []time.Time) []time.Time { return at(onWeekday(m), len(onWeekday(m))-1) }
	case 4:
		return "?", fmt.Sprint(weekday, "#", n%5+1), func(m []time.Time) []time.Time { return at(onWeekday(m), n%5) }
	case 5:
		text, days := drawList(t, 1, 31)
		return text, "?", func(m []time.Time) []time.Time { return keep(m, func(d time.Time) bool { return days[d.Day()] }) }
	default:
		text, days := drawList(t, 1, 7)
		return "?", text, func(m []time.Time) []time.Time {
			return keep(m, func(d time.Time) bool { return days[int(d.Weekday())+1] })
		}
	}
}

// expectExactly checks that want holds all of the schedule's runs after start and before end.
func expectExactly(t *rapid.T, schedule cron.Schedule, start, end time.Time, want []time.Time) {
	var got []time.Time
	for next, ok := schedule.Next(start); ok && next.Before(end); next, ok = schedule.Next(next) {
		got = append(got, next)
	}
	if !slices.EqualFunc(got, want, time.Time.Equal) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func TestDatesAgreeWithAWalkThroughTheCalendar(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ofMonth, ofWeek, pick := drawDays(t)
		monthText, months := drawList(t, 1, 12)
		year := rapid.IntRange(1970, 2190).Draw(t, "year")
		expression := fmt.Sprintf("0 0 0 %s %s %s %d-%d/2", ofMonth, monthText, ofWeek, year, year+6)
		schedule, err := cron.Parse(expression, "")
		if err != nil {
			t.Fatal(err)
		}
		t.Log(expression)

		start := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
		var want, month []time.Time
		for date := start; date.Year() <= year+6; date = date.AddDate(0, 0, 1) {
			month = append(month, date)
			if date.AddDate(0, 0, 1).Day() == 1 {
				if months[int(date.Month())] && (date.Year()-year)%2 == 0 {
					want = append(want, pick(month)...)
				}
				month = nil
			}
		}
		expectExactly(t, schedule, start.AddDate(-3, 0, 0), start.AddDate(20, 0, 0), want)
	})
}

func TestClockChangesAgreeWithWatchingTheClock(t *testing.T) {
	zones := []string{
		"America/Chicago", "America/Sao_Paulo", "America/Havana", "America/Nuuk", "America/St_Johns", "Antarctica/Troll",
		"Australia/Lord_Howe", "Africa/Casablanca", "Europe/Dublin", "Pacific/Apia", "Pacific/Chatham",
	}
	rapid.Check(t, func(t *rapid.T) {
		minuteText, minutes := drawList(t, 0, 59)
		hourText, hours := drawList(t, 0, 23)
		zoneName := rapid.SampledFrom(zones).Draw(t, "zone")
		zone, _ := time.LoadLocation(zoneName)
		near := time.Date(rapid.IntRange(2005, 2050).Draw(t, "year"), time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, zone)
		change, _ := near.ZoneBounds()
		start, end := change.Add(-26*time.Hour).Truncate(time.Minute), change.Add(26*time.Hour).Truncate(time.Minute)
		after := change.Add(time.Duration(rapid.IntRange(-90_000, 7200).Draw(t, "after")) * time.Second)
		excluded := change.AddDate(0, 0, rapid.IntRange(-3, 3).Draw(t, "excluded")).Format(time.DateOnly)

		expression := fmt.Sprintf("0 %s %s * * ?", minuteText, hourText)
		schedule, err := cron.Parse(expression, zoneName)
		if err == nil {
			schedule, err = schedule.Within(cron.Dates{Excluded: []string{excluded}})
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Log(expression)

		shown := func(now time.Time) time.Time {
			return time.Date(now.Year(), now.Month(), now.Day(), now.Hour(), now.Minute(), 0, 0, time.UTC)
		}
		matches := func(wall time.Time) bool { return hours[wall.Hour()] && minutes[wall.Minute()] }
		var want []time.Time
		for now, unseen := start, shown(start); now.Before(end); now = now.Add(time.Minute) {
			due := false
			for ; !unseen.After(shown(now)); unseen = unseen.Add(time.Minute) {
				due = due || matches(unseen)
			}
			if strings.Contains(hourText, "*") || len(hours) == 24 {
				due = matches(shown(now))
			}
			if due && now.After(after) && now.Format(time.DateOnly) != excluded {
				want = append(want, now)
			}
		}
		expectExactly(t, schedule, after, end, want)
	})
}

func TestAnyTextIsRefusedOrMovesForward(t *testing.T) {
	field := rapid.OneOf(rapid.SampledFrom([]string{"*", "1", "?"}), rapid.StringMatching(`([0-9]{1,2}|[*?LW#/,@-]|MON|JUL){1,3}`))
	after := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	rapid.Check(t, func(t *rapid.T) {
		fields := []string{"*", "*", "*", "*", "*", "?", "*"}[:rapid.IntRange(5, 7).Draw(t, "fields")]
		fields[rapid.IntRange(0, len(fields)-1).Draw(t, "position")] = field.Draw(t, "text")
		schedule, _ := cron.Parse(strings.Join(fields, " "), "America/Chicago")
		if next, ok := schedule.Next(after); ok && !next.After(after) {
			t.Fatalf("%q is next due at %v", fields, next)
		}
	})
}
