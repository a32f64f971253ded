package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	agent "github.com/kingfleet/kingfleet/device-agent"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

const (
	readingPace = 500 * time.Millisecond
	commandPace = 400 * time.Millisecond

	// requestTimeout is how long a sender gives one node before it tries the next.
	requestTimeout = 3 * time.Second
)

// Traffic is the work that flows through a cluster during one fault: real agents that
// report and obey, a sender of commands, and jobs of every kind that run each second.
// It keeps the books that the checker holds the cluster to.
type traffic struct {
	*cluster
	name  string // of every command, and a field of every reading
	began time.Time
	homes []*household
	jobs  []api.Job

	stopSources, stopAgents func()
	stoppedAt               time.Time

	books    sync.Mutex
	accepted map[string]int            // by command id, the size of its audience
	calls    map[string]map[string]int // by job name and idempotency key
	exiles   []exile
	gate     chan struct{} // while it is set and open, handlers wait
}

// A household is one agent. Its fields are guarded by books.
type household struct {
	id       string
	agent    *agent.Agent
	reported int
	acts     map[string]int // by command id
	logins   int
	entry    string // the node that it dialed last
}

// An exile is a stretch of time in which a node is known to have owned no slot.
type exile struct {
	node        string
	from, until time.Time
}

// startTraffic returns once all of it flows.
func (c *cluster) startTraffic(name string, devices []string) *traffic {
	c.t.Helper()
	tr := &traffic{cluster: c, name: name, began: time.Now(), accepted: make(map[string]int), calls: make(map[string]map[string]int)}
	var agents []func(context.Context)
	for i, id := range devices {
		h := tr.newHousehold(i, id)
		tr.homes = append(tr.homes, h)
		agents = append(agents, func(ctx context.Context) {
			if err := h.agent.Run(ctx); err != nil {
				c.t.Error(err)
			}
		})
	}
	tr.stopAgents = tr.background(agents...)
	tr.stopSources = tr.background(tr.report, tr.command)
	tr.addJobs()
	tr.awaitProgress()
	return tr
}

func (tr *traffic) background(work ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(tr.t.Context())
	var running sync.WaitGroup
	for _, run := range work {
		running.Go(func() { run(ctx) })
	}
	tr.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func (tr *traffic) note(write func()) {
	tr.books.Lock()
	defer tr.books.Unlock()
	write()
}

func (tr *traffic) newHousehold(turn int, id string) *household {
	h := &household{id: id, acts: make(map[string]int)}
	h.agent = agent.New(agent.Config{
		Server: "balancer:1883", ID: id, Key: keyOf(id), Log: slog.New(slog.DiscardHandler),
		OnConnect: func() { tr.note(func() { h.logins++ }) },
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			name, node := tr.awaitReady(ctx, turn)
			if node == nil {
				return nil, ctx.Err()
			}
			tr.note(func() { h.entry = name })
			return new(net.Dialer).DialContext(ctx, network, node.mqtt)
		},
	})
	h.agent.Handle(tr.name, func(ctx context.Context, cmd agent.Command) (any, error) {
		var gate chan struct{}
		tr.note(func() { h.acts[cmd.ID]++; gate = tr.gate })
		if gate != nil {
			select {
			case <-gate:
			case <-ctx.Done():
			}
		}
		return nil, nil
	})
	return h
}

// awaitReady returns no node only if ctx ends.
func (tr *traffic) awaitReady(ctx context.Context, turn int) (string, *server) {
	for {
		if name, node := tr.ready(turn); node != nil || !rest(ctx, commandPace) {
			return name, node
		}
	}
}

// rest reports whether ctx outlasted the pause.
func rest(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// report numbers each device's readings. An agent sends one again until it is
// acknowledged, and then never, so one that is missing at the end was lost.
func (tr *traffic) report(ctx context.Context) {
	for rest(ctx, readingPace) {
		for _, h := range tr.homes {
			tr.note(func() {
				if err := h.agent.Report(map[string]any{tr.name: h.reported, "power_kw": 1}); err != nil {
					tr.t.Error(err)
				}
				h.reported++
			})
		}
	}
}

// command sends through each node in turn, to one device or now and then to all.
func (tr *traffic) command(ctx context.Context) {
	for turn := 0; rest(ctx, commandPace); turn++ {
		if turn%4 == 0 {
			tr.submit(turn, tr.homes...)
		} else {
			tr.submit(turn, tr.homes[turn%len(tr.homes)])
		}
	}
}

// submit tries one node after another, under one idempotency key, until a command is accepted.
func (tr *traffic) submit(turn int, audience ...*household) (id string) {
	request, key := api.CommandRequest{Name: tr.name}, fleet.NewKey()
	for _, h := range audience {
		request.Target.Devices = append(request.Target.Devices, h.id)
	}
	ctx, cancel := context.WithTimeout(tr.t.Context(), 2*patience)
	defer cancel()
	for ; ; turn++ {
		_, node := tr.awaitReady(ctx, turn)
		if node == nil {
			tr.t.Error("no node took a command")
			return ""
		}
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		sent, err := api.PostOnce[api.Command](attempt, node.api, "/commands", request, key)
		cancel()
		switch {
		case err == nil:
			tr.note(func() { tr.accepted[sent.ID] = len(audience) })
			return sent.ID
		case !api.Transient(err):
			tr.t.Error(err)
			return ""
		}
		rest(ctx, retryPause)
	}
}

// addJobs adds a job of each kind, and then more until every node has one.
func (tr *traffic) addJobs() {
	callee := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		tr.note(func() { tr.calls[r.URL.Query().Get("job")][r.Header.Get("Idempotency-Key")]++ })
	}))
	tr.t.Cleanup(callee.Close)

	node := tr.anyNode()
	for i := 0; ; i++ {
		status, err := api.Get[api.Cluster](tr.t.Context(), node.api, "/cluster")
		must(tr.t, err)
		if i >= 3 && !slices.ContainsFunc(status.Nodes, func(n api.Node) bool { return n.Jobs == 0 }) {
			return
		}
		name, device := fmt.Sprint(tr.name, "-", i), tr.homes[i%len(tr.homes)].id
		tr.note(func() { tr.calls[name] = make(map[string]int) })
		action := fmt.Sprintf(`"http":{"url":"%s/?job=%s"}`, callee.URL, name)
		switch {
		case i == 0:
			action = fmt.Sprintf(`"script":%q`, fmt.Sprintf(`fleet.Device(%q).Send(%q, Params{"job": %q})`, device, tr.name, name))
		case i%2 == 0:
			action = fmt.Sprintf(`"command":{"name":%q,"params":{"job":%q},"target":{"device":%q}}`, tr.name, name, device)
		}
		tr.jobs = append(tr.jobs, node.addJob(`{"name":%q,"cron":"* * * * * ?","overlap":"allow",%s}`, name, action))
	}
}

// awaitProgress waits for fresh proof that commands, jobs and readings all flow.
func (tr *traffic) awaitProgress() {
	tr.t.Helper()
	tr.awaitCommandsAndJobs()
	tr.awaitReadings(tr.homes)
}

func (tr *traffic) awaitCommandsAndJobs() {
	tr.t.Helper()
	since, id := time.Now(), tr.submit(0, tr.homes...)
	tr.await("every device to obey", func(client *api.Client) (bool, error) {
		cmd, err := api.Get[api.Command](tr.t.Context(), client, api.Path("/commands", id))
		if err == nil && cmd.Counts.Total() != len(tr.homes) {
			tr.t.Fatalf("counts %v do not sum to %d", cmd.Counts, len(tr.homes))
		}
		return cmd.Counts[command.Succeeded] == len(tr.homes), err
	})
	for _, job := range tr.jobs {
		tr.await("a run of "+job.Name, func(client *api.Client) (bool, error) {
			page, err := api.Call[api.Page[api.Run]](tr.t.Context(), client, http.MethodGet, "/jobs/"+job.ID+"/runs?status=succeeded&limit=1", nil)
			return len(page.Items) > 0 && page.Items[0].ScheduledAt.After(since), err
		})
	}
}

func (tr *traffic) awaitReadings(homes []*household) {
	tr.t.Helper()
	since := time.Now()
	for _, h := range homes {
		tr.await("a reading of "+h.id, func(client *api.Client) (bool, error) {
			readings, err := api.Collect(client.Readings(tr.t.Context(), h.id, api.Period{From: since}), 1)
			return len(readings) > 0, err
		})
	}
}

// await asks whichever node is ready, at an easy pace, until the answer is yes.
func (tr *traffic) await(what string, ask func(*api.Client) (bool, error)) {
	tr.t.Helper()
	testbed.Eventually(tr.t, what, func() bool {
		done, err := ask(tr.anyNode().api)
		if err != nil && !api.Transient(err) && !errors.Is(err, context.DeadlineExceeded) {
			tr.t.Fatal(err)
		}
		return done || !rest(tr.t.Context(), 200*time.Millisecond)
	})
}

// whileExiled notes that a node owned no slot for as long as some work took.
func (tr *traffic) whileExiled(node string, work func()) {
	from := time.Now()
	work()
	tr.exiles = append(tr.exiles, exile{node, from, time.Now()})
}

// A visit is how a device is connected.
type visit struct {
	entry  string
	logins int
}

func (tr *traffic) visits() map[string]visit {
	visits := make(map[string]visit)
	tr.note(func() {
		for _, h := range tr.homes {
			visits[h.id] = visit{h.entry, h.logins}
		}
	})
	return visits
}

// wantUndisturbed requires that no device has reconnected since, other than those with cause.
func (tr *traffic) wantUndisturbed(before map[string]visit, hadCause func(id string) bool) {
	tr.t.Helper()
	after := tr.visits()
	for _, id := range slices.Sorted(maps.Keys(before)) {
		if after[id] != before[id] && !hadCause(id) {
			tr.t.Errorf("%s had no cause to reconnect, and went from %+v to %+v", id, before[id], after[id])
		}
	}
}
