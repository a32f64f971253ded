package scheduler

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/format/jobfile"
	"github.com/kingfleet/kingfleet/internal/service/jobs"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(go|yaml)\r?\n(.*?)^```")

	// scriptCall tells a script from the Go programs that the docs also show.
	scriptCall = regexp.MustCompile(`\b(fleet\.(Device|Devices|HousingUnit|Neighborhood|Feeder|Tag|Broadcast)|db\.Open|state\.Set|run\.ScheduledAt)\(|\bParams\{|\)\.(Send|Try)\(`)
)

func TestEveryExampleJobAndScriptWouldBeSaved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	n := s.start("a")
	pages := append(must(filepath.Glob("../docs/*.md")), must(filepath.Glob("../*.md"))...)
	specs := readJobs(s, "the demo", string(must(os.ReadFile("../cmd/kingfleet/internal/demo/jobs.yaml"))))
	inDemo := len(specs)
	for _, page := range pages {
		specs = append(specs, examplesIn(s, page)...)
	}
	if len(specs) == inDemo {
		t.Fatal("the docs have no examples")
	}
	for _, job := range specs {
		_, err := jobs.ScheduleOf(job.Timing)
		err = cmp.Or(err, job.Validate(time.Now()))
		switch {
		case job.Script != "":
			err = cmp.Or(err, n.CheckScript(t.Context(), job.Script))
		case job.HTTP != nil:
			err = cmp.Or(err, n.CheckCall(*job.HTTP))
		}
		if err != nil {
			t.Errorf("%s: %v\n%s", job.Name, err, job.Script)
		}
	}
}

// examplesIn returns a page's jobs, and a job for each of its scripts.
func examplesIn(s *site, page string) (specs []job.Spec) {
	for i, block := range codeBlock.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
		place := fmt.Sprint(filepath.Base(page), ", example ", i+1)
		switch language, code := block[1], block[2]; {
		case language == "yaml" && strings.Contains(code, "cron:"):
			specs = append(specs, readJobs(s, place, code)...)
		case language == "go" && (filepath.Base(page) == "scripts.md" || scriptCall.MatchString(code)):
			specs = append(specs, job.Spec{Name: place, Timing: job.Timing{Cron: "@daily"}, Script: code}.WithDefaults())
		}
	}
	return specs
}

func readJobs(s *site, place, file string) (specs []job.Spec) {
	read, err := jobfile.Read(strings.NewReader(file))
	if err != nil {
		s.Fatalf("%s: %v", place, err)
	}
	for _, job := range read {
		specs = append(specs, job.WithDefaults())
	}
	return specs
}
