package jobfile_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/format/jobfile"
)

func FuzzJobFileSurvivesAnExport(f *testing.F) {
	f.Add("name: 007\ncron: '@daily'\nretries: 2\ncommand: {name: blink, for: 2h, target: {devices: [000123]}, params: {n: 1.50, l: [~, yes]}}\n")
	f.Add("jobs:\n- &a\n  name: a\n  paused: true\n  script: |\n    return 1\n- <<: *a\n  name: b\n---\nhttp: {url: billing/x, headers: {A: b}}\n")
	f.Fuzz(func(t *testing.T, file string) {
		jobs, err := jobfile.Read(strings.NewReader(file))
		if err != nil {
			return
		}
		var exported bytes.Buffer
		if err := jobfile.Write(&exported, jobs); err != nil {
			t.Fatal(err)
		}
		again, err := jobfile.Read(bytes.NewReader(exported.Bytes()))
		want, _ := json.Marshal(jobs)
		if got, _ := json.Marshal(again); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %s, %v\nwant %s\nfrom %s", got, err, want, &exported)
		}
	})
}
