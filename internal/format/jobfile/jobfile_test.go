package jobfile_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/format/jobfile"
)

func TestEverySpellingOfAJobReadsAlike(t *testing.T) {
	const (
		plain = "name: 007\nfirst_date: 2030-01-02\nretries: 2\ncommand: {name: blink, target: {device: 000123}, params: {pin: 012, n: 1.50, at: 2030-01-02}}\n"
		want  = `[{"name":"007","cron":"","first_date":"2030-01-02","command":{"name":"blink",` +
			`"params":{"at":"2030-01-02","n":1.50,"pin":"012"},"target":{"device":"000123"}},"retries":2}]`
	)
	indented := strings.ReplaceAll(plain, "\n", "\n  ")
	for name, file := range map[string]string{
		"plain":       plain,
		"in a list":   "- " + indented,
		"under jobs":  "Jobs:\n- " + indented,
		"documents":   "# jobs\n---\n" + plain + "---\n",
		"Windows":     "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"other keys":  strings.NewReplacer("first_date", "First Date", "retries: 2", `RETRIES: "2"`).Replace(plain),
		"empty field": plain + "zone:\n",
		"merged":      "<<: {retries: 9, name: 007}\n" + strings.TrimPrefix(plain, "name: 007\n"),
		"JSON":        want,
	} {
		jobs, err := jobfile.Read(strings.NewReader(file))
		if got, _ := json.Marshal(jobs); string(got) != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestFaultyFileIsRefusedWithItsLine(t *testing.T) {
	for file, want := range map[string]string{
		"":                                    "holds no job",
		"name: a\ncrn: x":                     `line 2: a job has no field "crn"`,
		"name: a\nName: b":                    "line 2: name is given twice",
		"name: a\ntimeout: 60":                `line 2: timeout: "60" is not a duration`,
		"name: a\nretries: many":              "line 2: retries is",
		"name: a\npaused: maybe":              "line 2: paused is",
		"name: a\nexcluded_dates: 2030-01-01": "line 2: excluded_dates is a list",
		"name: a\ncron: * * * * *":            "quote a value that begins with *",
		"name: a\nretries: 1.5":               "line 2: retries is \"1.5\"; give a whole number",
		"name: a\nretries: NaN":               "line 2: retries is",
		"```yaml\nname: a\n```":               "line 1 is a Markdown fence",
		"name:\u00a0a\ncron: x":               "line 1 has a no-break space",
		"- a":                                 "line 1: a job is a set of fields",
		"params: &a {b: *a}":                  "contains itself",
		"command:\n  target:\n    all: true\n    feeder:": "line 4: target's feeder is empty",
	} {
		if _, err := jobfile.Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestWrittenJobReadsBackUnchanged(t *testing.T) {
	pieces := []string{"\n", "\r", "\t", " ", "x", "null", "012", "1e3", "#", ": ", "<<", "*", "\u2028", "\x00", "é", "2030-01-02", "true", "~", "---"}
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "pieces"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		params, _ := json.Marshal(map[string]any{text.Draw(t, "key"): []any{text.Draw(t, "value"), json.Number("12345678901234567890.5"), nil, false}})
		spec := job.Spec{Name: text.Draw(t, "name"), Script: text.Draw(t, "script"), Params: params}.WithDefaults()
		var file bytes.Buffer
		if err := jobfile.Write(&file, []jobfile.Job{{Spec: spec}}); err != nil {
			t.Fatal(err)
		}
		jobs, err := jobfile.Read(bytes.NewReader(file.Bytes()))
		if err != nil {
			t.Fatalf("%v in\n%s", err, &file)
		}
		if changes := spec.Diff(jobs[0].Spec); len(changes) > 0 {
			t.Fatalf("%s in\n%s", changes, &file)
		}
	})
}
