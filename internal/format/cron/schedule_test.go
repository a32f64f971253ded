package cron_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/format/cron"
)

func parse(t testing.TB, expression, zone string) cron.Schedule {
	t.Helper()
	schedule, err := cron.Parse(expression, zone)
	if err != nil {
		t.Fatal(err)
	}
	return schedule
}

func instant(t testing.TB, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// never, in a list of expected instants, says that the schedule ends there.
const never = "NONE"

func expectRuns(t *testing.T, schedule cron.Schedule, after string, want []string) {
	t.Helper()
	at := instant(t, after)
	for _, text := range want {
		next, ok := schedule.Next(at)
		if ok != (text != never) || ok && !next.Equal(instant(t, text)) {
			t.Fatalf("after %v came %v (%t), want %s", at, next, ok, text)
		}
		at = next
	}
}

func TestEveryRecordedQuartzAnswerAgrees(t *testing.T) {
	table, err := os.ReadFile("testdata/quartz.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Split(line, "\t")
		expression, zone, after, want := row[0], row[1], row[2], strings.Split(row[3], ",")
		t.Run(expression, func(t *testing.T) {
			if want[0] == "INVALID" {
				if _, err := cron.Parse(expression, zone); err == nil {
					t.Fatal("accepted")
				}
				return
			}
			if len(want) < 5 && !slices.Contains(want, never) {
				want = append(want, never)
			}
			expectRuns(t, parse(t, expression, zone), after, want)
		})
	}
}

func TestRuns(t *testing.T) {
	const chicago, saoPaulo, lordHowe = "America/Chicago", "America/Sao_Paulo", "Australia/Lord_Howe"
	for _, c := range []struct{ promise, expression, zone, after, want string }{
		{"a skipped time runs right after the gap", "0 30 2 * * ?", chicago, "2026-03-08T00:00:00-06:00",
			"2026-03-08T03:00:00-05:00 2026-03-09T02:30:00-05:00"},
		{"a skipped time is found from the gap's last second", "0 30 2 * * ?", chicago, "2026-03-08T01:59:59-06:00",
			"2026-03-08T03:00:00-05:00"},
		{"times in and just after a gap share one run", "0 0,30 2,3 * * ?", chicago, "2026-03-08T00:00:00-06:00",
			"2026-03-08T03:00:00-05:00 2026-03-08T03:30:00-05:00"},
		{"a repeated time runs the first time", "0 30 1 * * ?", chicago, "2026-11-01T00:00:00-05:00",
			"2026-11-01T01:30:00-05:00 2026-11-02T01:30:00-06:00"},
		{"a start in the repeated hour does not run it again", "30 1 * * *", chicago, "2026-11-01T01:10:00-06:00",
			"2026-11-02T01:30:00-06:00"},
		{"an hourly job runs in both repeated hours", "@hourly", chicago, "2026-11-01T00:30:00-05:00",
			"2026-11-01T01:00:00-05:00 2026-11-01T01:00:00-06:00 2026-11-01T02:00:00-06:00"},
		{"an hourly job gains no run from a gap", "0 30 * * * ?", chicago, "2026-03-08T01:00:00-06:00",
			"2026-03-08T01:30:00-06:00 2026-03-08T03:30:00-05:00"},
		{"a gap may swallow midnight", "@daily", saoPaulo, "2018-11-03T12:00:00-03:00",
			"2018-11-04T01:00:00-02:00 2018-11-05T00:00:00-02:00"},
		{"a schedule's last hour may repeat", "0 30 * 17 2 ? 2018", saoPaulo, "2018-02-17T23:00:00-02:00",
			"2018-02-17T23:30:00-02:00 2018-02-17T23:30:00-03:00 NONE"},
		{"a gap may last half an hour", "0 15 2 * * ?", lordHowe, "2026-10-04T00:00:00+10:30",
			"2026-10-04T02:30:00+11:00 2026-10-05T02:15:00+11:00"},
		{"a gap may last a day", "0 0 9 * * ?", "Pacific/Apia", "2011-12-29T10:00:00-10:00",
			"2011-12-31T00:00:00+14:00 2011-12-31T09:00:00+14:00"},
		{"the end of a distant leap year is passed", "0 0 12 * * ?", chicago, "2040-12-30T13:00:00-06:00",
			"2040-12-31T12:00:00-06:00 2041-01-01T12:00:00-06:00"},
		{"a single instant runs once", "0 30 1 1 11 ? 2026", chicago, "2020-01-01T00:00:00Z",
			"2026-11-01T01:30:00-05:00 NONE"},
		{"the rarest date is found", "0 0 0 ? FEB MON#5", "", "2072-03-01T00:00:00Z", "2112-02-29T00:00:00Z"},
		{"a fraction of a second is not a second", "* * * * * ?", "", "2026-01-01T00:00:00.999Z", "2026-01-01T00:00:01Z"},
		{"names may be written in full", "0 0 0 ? July Wednesday-Thursday", "", "2026-06-01T00:00:00Z",
			"2026-07-01T00:00:00Z 2026-07-02T00:00:00Z 2026-07-08T00:00:00Z"},
		{"a range of names takes a step", "0 0 0 ? * MON-FRI/2", "", "2026-06-01T00:00:00Z",
			"2026-06-03T00:00:00Z 2026-06-05T00:00:00Z 2026-06-08T00:00:00Z"},
		{"a star may stand for the weekday's question mark", "0 0 0 15 * *", "", "2026-06-01T00:00:00Z", "2026-06-15T00:00:00Z"},
		{"a star may stand beside a named weekday", "0 0 0 * * FRI#2", "", "2026-06-01T00:00:00Z", "2026-06-12T00:00:00Z"},
		{"Unix counts Monday as 1", "0 9 * * 1", "", "2026-06-02T00:00:00Z", "2026-06-08T09:00:00Z"},
		{"Unix counts Sunday as 7 too", "0 9 * * 6-7", "", "2026-06-02T00:00:00Z",
			"2026-06-06T09:00:00Z 2026-06-07T09:00:00Z 2026-06-13T09:00:00Z"},
		{"Unix leaves a day field open with */1", "0 6 */1 * 3", "", "2026-06-01T00:00:00Z", "2026-06-03T06:00:00Z 2026-06-10T06:00:00Z"},
		{"Unix leaves a weekday open with */1", "0 6 10 * */1", "", "2026-06-01T00:00:00Z", "2026-06-10T06:00:00Z 2026-07-10T06:00:00Z"},
		{"Unix does not leave one open with */2", "0 6 */2 * 4", "", "2026-06-02T00:00:00Z",
			"2026-06-03T06:00:00Z 2026-06-04T06:00:00Z 2026-06-05T06:00:00Z"},
		{"Unix does not leave one open with a full range", "0 6 1-31 * 3", "", "2026-06-01T00:00:00Z", "2026-06-01T06:00:00Z 2026-06-02T06:00:00Z"},
		{"Unix runs on either of two day fields", "0 0 10 * fri", "", "2026-06-01T00:00:00Z",
			"2026-06-05T00:00:00Z 2026-06-10T00:00:00Z 2026-06-12T00:00:00Z"},
		{"an interval counts from the epoch", "@every 7m", chicago, "1970-01-01T00:08:30Z",
			"1970-01-01T00:14:00Z 1970-01-01T00:21:00Z"},
		{"an interval ignores clock changes", "@every 24h", chicago, "2026-03-07T05:00:00Z",
			"2026-03-08T00:00:00Z 2026-03-09T00:00:00Z"},
	} {
		t.Run(c.promise, func(t *testing.T) {
			expectRuns(t, parse(t, c.expression, c.zone), c.after, strings.Fields(c.want))
		})
	}
}

func TestClockThatStepsBackFindsTheSameInstants(t *testing.T) {
	for _, expression := range []string{"@every 90s", "0 0/2 * * * ?"} {
		schedule := parse(t, expression, "Europe/Berlin")
		handled, _ := schedule.Next(instant(t, "2026-06-01T12:00:07Z"))
		for back := time.Second; back < 90*time.Second; back += 1300 * time.Millisecond {
			if again, _ := schedule.Next(handled.Add(-back)); again != handled {
				t.Fatalf("%s: %v before %v, the next run is %v, which would count as a new one", expression, back, handled, again)
			}
		}
	}
}

func TestDatesAreDaysInTheJobsZone(t *testing.T) {
	for _, c := range []struct {
		expression, zone string
		dates            cron.Dates
		want             string
	}{
		{"0 0 23 * * ?", "America/Chicago", cron.Dates{First: "2026-07-03", Last: "2026-07-05", Excluded: []string{"2026-07-04"}},
			"2026-07-03T23:00:00-05:00 2026-07-05T23:00:00-05:00 NONE"},
		{"* * * * * ?", "America/Sao_Paulo", cron.Dates{First: "2018-11-04"}, "2018-11-04T01:00:00-02:00"},
		{"@daily", "America/Sao_Paulo", cron.Dates{First: "2018-11-04"}, "2018-11-04T01:00:00-02:00"},
		{"@every 1s", "America/Havana", cron.Dates{First: "2026-11-01"}, "2026-11-01T00:00:00-04:00"},
		{"@yearly", "", cron.Dates{Last: "2018-12-31"}, "NONE"},
	} {
		t.Run(c.expression+" in "+c.zone, func(t *testing.T) {
			schedule, err := parse(t, c.expression, c.zone).Within(c.dates)
			if err != nil {
				t.Fatal(err)
			}
			expectRuns(t, schedule, "2018-06-01T00:00:00Z", strings.Fields(c.want))
		})
	}
}

func expectRefusal(t *testing.T, input any, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.80q gave %v, want an error with %q", input, err, want)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for expression, want := range map[string]string{
		"0 0 14 * * 8":                     `cron "0 0 14 * * 8": day of week 8 is out of range; use 1 (SUN) to 7 (SAT)`,
		"0 0 14 * * 2":                     "ambiguous",
		"0 0 14 * * MON-6":                 "ambiguous",
		"0 0 14 * * 6L":                    "ambiguous",
		"0 0 14 1 * MON":                   "both given",
		"0 0 14 ? * ?":                     "both ?",
		"0 0 14 ? * MONKEY":                `"MONKEY" is not understood`,
		"0 0 14 ? * 2#1,3#1":               "use it alone",
		"0 0 14 1,L * ?":                   "use it alone",
		"0 0 14 0W * ?":                    "day of month 0 is out of range",
		"0 0 14 W * ?":                     "day of month is missing",
		"0 0 14 L-31 * ?":                  "use 0 to 30",
		"*/0 * * * * ?":                    "second step 0 is out of range",
		"0 0/90 * * * ?":                   "minute step 90 is out of range",
		"0 +5 * * * ?":                     "not understood",
		"0 1,,2 * * * ?":                   "minute is missing",
		"0 0 5- * * ?":                     "lacks an end",
		"0 0 0 1 1 ? 2030-2027":            "runs backward",
		"0 0 0 1 1 ? 99999999999999999999": "out of range",
		"0 0 0 1 1 ? 2030 x":               "not 8",
		"0 12 L * ?":                       "read as Unix cron",
		", * * * *":                        "empty item",
		"0 0 * * 7-9":                      "use 0 (SUN) to 7 (SUN)",
		" ":                                "empty",
		"TZ=UTC":                           "give it as the zone",
		"CRON_TZ=UTC 0 0 * * *":            "give it as the zone",
		"@reboot":                          "unknown @ form",
		"@every":                           "whole number of seconds",
		"@every 1500ms":                    "whole number of seconds",
		"@every -1h":                       "whole number of seconds",
		strings.Repeat("1,", 1000):         "the limit is 1024",
	} {
		_, err := cron.Parse(expression, "")
		expectRefusal(t, expression, err, want)
	}
	for _, zone := range []string{"Mars/Olympus", "Local", "localtime", "+02:00"} {
		_, err := cron.Parse("@daily", zone)
		expectRefusal(t, zone, err, "use an IANA name")
	}
	for want, dates := range map[string]cron.Dates{
		`first date "7/4/2027"`:      {First: "7/4/2027"},
		`last date "2027-02-30"`:     {Last: "2027-02-30"},
		`excluded date ""`:           {Excluded: []string{""}},
		"2027-01-01 is before first": {First: "2027-01-02", Last: "2027-01-01"},
	} {
		_, err := parse(t, "@daily", "").Within(dates)
		expectRefusal(t, dates, err, want)
	}
}

func BenchmarkNext(b *testing.B) {
	after := instant(b, "2026-06-01T12:00:07Z")
	for name, expression := range map[string]string{"second": "* * * * * ?", "daily": "0 0 9 * * ?", "monthly": "0 0 18 LW * ?", "never": "0 0 0 30 2 ?"} {
		schedule := parse(b, expression, "America/Chicago")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				schedule.Next(after)
			}
		})
	}
}
