package query

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestAMistakeIsRefusedWithItsPosition(t *testing.T) {
	for text, want := range map[string]string{
		``:                              "position 1: the query ends too soon",
		`feeder = "F-1"`:                "position 8: found =; compare with ==",
		`feeder == F1`:                  "position 11: found F1; expected a value",
		`feeder == "F-1`:                "position 11: this text has no closing quote",
		`feeder == “F-1”`:               "position 11: '“' has no meaning here",
		`feeder != ""`:                  "position 11: this text is empty",
		`feeder not in []`:              "position 16: found ]",
		`"Münster" == feeder online`:    `position 21: found online; expected "and", "or" or the end`,
		`(online or exempt`:             "position 18: the query ends too soon; expected )",
		`online and`:                    "position 11: the query ends too soon",
		`true`:                          "position 1: found true",
		`reported.firmware < 2.10.1`:    "position 21: 2.10.1 is not a number",
		`attributes == "x"`:             "position 1: attributes needs a name after it",
		`len(tags) > 1`:                 "position 1: there is no function len",
		`last_seen < ago("a week")`:     `position 17: "a week" is not a length of time`,
		`online > false`:                "position 1: true and false have no order",
		strings.Repeat("not ", 17):      "position 65: the query nests deeper than 16",
		strings.Repeat("a or ", 65):     "position 321: the query has more than 64 conditions",
		strings.Repeat(" ", MaxBytes+1): "position 8193: the query is longer than 8192 bytes",
	} {
		if _, err := Parse(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func TestHowValuesCompare(t *testing.T) {
	now := time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		value       Value
		query, want string
	}{
		{TextOf("2.9"), `x < "2.10"`, "true"},
		{TextOf("2.9"), `x < 2.10`, "false"},
		{TextOf("2.1"), `x == "2.10"`, "false"},
		{TextOf("2.1"), `x == 2.10`, "true"},
		{TextOf("v99999999999999999999"), `x < 'v100000000000000000000'`, "true"},
		{TextOf(" 12 "), `-1.5e+1 < x`, "true"},
		{TextOf("NaN"), `x > 0`, "neither"},
		{TextOf("beta"), `x in [1, "alpha"]`, "neither"},
		{TextOf("beta"), `x in [1, "beta"]`, "true"},
		{NumberOf(3.6), `x == "3.6"`, "true"},
		{TextOf("1"), `x`, "true"},
		{TextOf("cooling"), `x`, "neither"},
		{Value{}, `x == "a"`, "neither"},
		{Value{}, `has(x)`, "false"},
		{TimeOf(now.Add(-36 * time.Hour)), `x < ago("1d")`, "true"},
		{TimeOf(now), `x == "2026-07-01T07:00:00-05:00"`, "true"},
		{TextOf("2026-06-30"), `x > ago("48h")`, "true"},
	} {
		expr, err := Parse(c.query)
		if err != nil {
			t.Fatal(err)
		}
		got := "neither"
		for _, want := range []bool{true, false} {
			if expr.(*Term).Gives(want, c.value, now) {
				got = strconv.FormatBool(want)
			}
		}
		if got != c.want {
			t.Errorf("%s is %s of %q, want %s", c.query, got, c.value, c.want)
		}
	}
}

func FuzzQuery(f *testing.F) {
	f.Add(`attributes.model == "X200" and reported.firmware < "2.10" and feeder in ["F-1", "F-2"] and not ("pilot" in tags)`, "2.9")
	f.Add(`!has(attributes["serial \"no\""]) || group('a') && 3 <= rated_kw or last_seen > ago("7d")`, "\x00")
	f.Fuzz(func(t *testing.T, text, value string) {
		expr, err := Parse(text)
		if err != nil {
			if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Position < 1 || mistake.Position > utf8.RuneCountInString(text)+1 {
				t.Fatalf("the refusal has no place in the query: %v", err)
			}
			return
		}
		for term := range Terms(expr) {
			if term.Op == InGroup {
				continue
			}
			if now := time.Now(); term.Gives(true, TextOf(value), now) && term.Gives(false, TextOf(value), now) {
				t.Errorf("the condition at %d is both true and false", term.Position)
			}
			if field, err := ParseField(term.Field.String()); field != term.Field {
				t.Errorf("%#v reads back as %#v: %v", term.Field, field, err)
			}
		}
	})
}
