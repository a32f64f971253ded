package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// A breach is a way for a cluster to break its promises.
type breach string

const (
	lostWrite   breach = "an acknowledged write is lost"
	storedTwice breach = "a write is stored twice"
	ranTwice    breach = "a scheduled time ran twice"
	vanished    breach = "a scheduled time vanished"
	actedTwice  breach = "a device acted twice"
	badCounts   breach = "counts do not sum to the total"
	twoOwners   breach = "a former owner's write was accepted"
)

// An audit compares a traffic's books with what the API says. It sees nothing else of the cluster.
type audit struct {
	*traffic
	client   *api.Client
	findings map[breach][]string
	effects  map[string]int // commands, by the name of the job that sent them
}

// check ends the traffic, and fails the test unless the books come to agree with the cluster.
func (tr *traffic) check() {
	tr.t.Helper()
	tr.stop()
	findings := tr.auditUntil(func(findings map[breach][]string) bool { return len(findings) == 0 })
	for kind, cases := range findings {
		tr.t.Errorf("%s: %s", kind, strings.Join(cases[:min(len(cases), 10)], "; "))
	}
	if len(findings) > 0 {
		tr.t.FailNow()
	}
	tr.stopAgents()
	for _, job := range tr.jobs {
		must(tr.t, tr.anyNode().api.Delete(tr.t.Context(), api.Path("/jobs", job.ID)))
	}
}

// stop lets no new work begin. What is under way goes on.
func (tr *traffic) stop() {
	tr.stopSources()
	tr.stoppedAt = time.Now()
	for _, job := range tr.jobs {
		_, err := api.Post[api.Job](tr.t.Context(), tr.anyNode().api, api.Path("/jobs", job.ID, "pause"), nil)
		must(tr.t, err)
	}
}

// auditUntil repeats the audit, since work under way looks like work lost, and returns its last findings.
func (tr *traffic) auditUntil(enough func(map[breach][]string) bool) map[breach][]string {
	for deadline := time.Now().Add(patience); ; rest(tr.t.Context(), time.Second/2) {
		a := &audit{traffic: tr, client: tr.anyNode().api, findings: make(map[breach][]string), effects: make(map[string]int)}
		a.commands()
		for _, h := range tr.homes {
			a.readings(h)
		}
		for _, job := range tr.jobs {
			a.runs(job)
		}
		if enough(a.findings) || time.Now().After(deadline) {
			return a.findings
		}
	}
}

func (a *audit) find(kind breach, format string, args ...any) {
	a.findings[kind] = append(a.findings[kind], fmt.Sprintf(format, args...))
}

// commands holds that each command was stored once, and obeyed once by each of its devices.
func (a *audit) commands() {
	stored := make(map[string]api.Command)
	for command, err := range api.List[api.Command](a.t.Context(), a.client, "/commands", nil) {
		must(a.t, err)
		if command.CreatedAt.Before(a.began) {
			break
		}
		if command.Name == a.name {
			stored[command.ID] = command
		}
	}

	a.books.Lock()
	defer a.books.Unlock()
	obeyed := make(map[string]int)
	for _, h := range a.homes {
		for id, times := range h.acts {
			if obeyed[id]++; times > 1 {
				a.find(actedTwice, "%s on command %s", h.id, id)
			}
		}
	}
	for _, id := range slices.Concat(slices.Collect(maps.Keys(a.accepted)), slices.Collect(maps.Keys(obeyed))) {
		if _, ok := stored[id]; !ok {
			a.find(lostWrite, "command %s", id)
		}
	}
	for id, cmd := range stored {
		var params struct{ Job string }
		must(a.t, json.Unmarshal(cmd.Params, &params))
		audience, accepted := a.accepted[id]
		if params.Job != "" {
			a.effects[params.Job]++
			audience = 1
		} else if !accepted {
			a.find(storedTwice, "command %s, of which no sender was told", id)
			continue
		}
		switch {
		case cmd.Total != audience || cmd.Counts.Total() != audience:
			a.find(badCounts, "command %s to %d has the total %d and %v", id, audience, cmd.Total, cmd.Counts)
		case obeyed[id] != audience || cmd.Counts[command.Succeeded] != audience:
			a.find(lostWrite, "command %s to %d was obeyed by %d, with %d replies stored", id, audience, obeyed[id], cmd.Counts[command.Succeeded])
		}
	}
}

// readings holds that each of a device's readings is stored once.
func (a *audit) readings(h *household) {
	copies := make(map[string]int)
	for reading, err := range a.client.Readings(a.t.Context(), h.id, api.Period{From: a.began.Add(-time.Minute), To: time.Now().Add(time.Minute)}) {
		must(a.t, err)
		copies[string(reading[a.name])]++
	}
	for n := range h.reported {
		switch copies := copies[strconv.Itoa(n)]; {
		case copies == 0:
			a.find(lostWrite, "reading %d of %s", n, h.id)
		case copies > 1:
			a.find(storedTwice, "reading %d of %s", n, h.id)
		}
	}
}

// runs holds that each second of a job's life is accounted for once, and had its effect at most once.
func (a *audit) runs(j api.Job) {
	accounts := make(map[int64]int) // by second
	started, succeeded := 0, 0
	for run, err := range a.client.Runs(a.t.Context(), j.ID, "") {
		must(a.t, err)
		if run.Status.Open() {
			a.find(vanished, "%s at %v never ended", j.Name, run.ScheduledAt)
		}
		for i := range max(1, run.MissedCount) {
			accounts[run.ScheduledAt.Unix()+int64(i)]++
		}
		if run.Status == job.RunSucceeded {
			succeeded++
		}
		if run.StartedAt == nil {
			continue
		}
		started++
		if slices.ContainsFunc(a.exiles, func(e exile) bool {
			return e.node == run.Node && run.StartedAt.After(e.from) && run.StartedAt.Before(e.until)
		}) {
			a.find(twoOwners, "node %s ran %s at %v, when it had no slots", run.Node, j.Name, run.ScheduledAt)
		}
	}
	for second := j.CreatedAt.Unix() + 1; second <= a.stoppedAt.Unix(); second++ {
		switch at := time.Unix(second, 0).UTC(); {
		case accounts[second] == 0:
			a.find(vanished, "%s at %v", j.Name, at)
		case accounts[second] > 1:
			a.find(ranTwice, "%s at %v", j.Name, at)
		}
	}

	// A run that was cut off may or may not have had its effect.
	effects := a.effects[j.Name]
	a.note(func() {
		for key, times := range a.calls[j.Name] {
			if effects++; times > 1 {
				a.find(ranTwice, "run %s of %s called %d times", key, j.Name, times)
			}
		}
	})
	switch {
	case effects > started:
		a.find(ranTwice, "%s had %d effects in %d runs", j.Name, effects, started)
	case effects < succeeded:
		a.find(lostWrite, "%s had %d effects in %d runs that succeeded", j.Name, effects, succeeded)
	}
}
