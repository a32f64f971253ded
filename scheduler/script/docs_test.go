package script

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/scheduler/internal/outbound"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestEveryExampleInTheManualRuns(t *testing.T) {
	manual, err := os.ReadFile("../../docs/scripts.md")
	if err != nil {
		t.Fatal(err)
	}
	billing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"price":0.42}`) }))
	defer billing.Close()
	b := newBench(t, Config{
		HTTP:      outbound.New(directory{"billing": {billing.Listener.Addr().String()}}, outbound.Policy{}),
		Databases: map[string]string{"crm": testbed.Postgres(t).NewDatabase(t)},
		Secrets:   map[string]string{"billing_token": "t0ken"},
	})
	wantResult(t, b.run(`
		db.Open("crm").Exec("CREATE TABLE enrollments (device text, plan text, sheds int DEFAULT 0)")
		db.Open("crm").Exec("CREATE TABLE census (at timestamptz PRIMARY KEY, devices int)")
		db.Open("crm").Exec("INSERT INTO enrollments VALUES ('ac-17', 'saver')")`), "")

	examples := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllSubmatch(manual, -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		for _, run := range []func(string) Outcome{b.test, b.run} {
			if got := run(string(example[1])); got.Status != job.RunSucceeded {
				t.Errorf("%s\n%v", example[1], got.Error)
			}
		}
	}

	t.Run("TheOneForRetriesWritesOnceForEachTime", func(t *testing.T) {
		i := slices.IndexFunc(examples, func(example [][]byte) bool { return bytes.Contains(example[1], []byte("census")) })
		wantResult(t, b.run(`db.Open("crm").Exec("DELETE FROM census")`), "")
		attempt := b.request(string(examples[i][1]))
		for _, runs := range []int{1, 1, 2} {
			attempt.ScheduledAt = time.Date(2030, time.July, runs, 0, 0, 0, 0, time.UTC)
			wantResult(t, b.Run(t.Context(), attempt), fmt.Sprint(runs))
		}
	})
}
