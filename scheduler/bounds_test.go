package scheduler

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// largestBatch returns the most that any one transaction has held, by some measure of a run.
func (s *site) largestBatch(measure func(job.Run) int) *atomic.Int64 {
	var largest atomic.Int64
	s.taken = func(taken map[string][]job.Run) {
		total := 0
		for _, runs := range taken {
			for _, run := range runs {
				total += measure(run)
			}
		}
		largest.Store(max(largest.Load(), int64(total)))
	}
	return &largest
}

// longList returns a target's list of 210 KB, which names one device again and again.
func (s *site) longList() string {
	id := strings.Repeat("x", 102)
	_, err := s.services.Devices.Enroll(s.Context(), operator, device.Enrollment{ID: id})
	s.ok(err)
	return string(must(json.Marshal(slices.Repeat([]string{id}, 2000))))
}

func TestBacklogOfLargeCommandsTakesSeveralTransactionsAndLosesNone(t *testing.T) {
	for _, overlap := range []string{"skip", "allow"} {
		t.Run(overlap, func(t *testing.T) {
			simulate(t, func(s *site) {
				largest := s.largestBatch(func(run job.Run) int { return len(run.Commands) })
				j := s.create(every10s, `"misfire":"catch_up","overlap":"`+overlap+`"`, `"command":{"name":"ping","target":{"devices":`+s.longList()+`}}`)
				for range 6 {
					s.ok(s.store.RequestRun(s.Context(), job.RunRequest{ID: uuid.Must(uuid.NewV7()).String(), JobID: j, By: operator.Actor(), At: time.Now()}))
				}
				s.until(65)
				s.start("a")
				s.until(66)
				want := slices.Repeat([]string{"0 succeeded @65"}, 6)
				for second := 10; second <= 60; second += 10 {
					want = append(want, fmt.Sprint(second, " succeeded @65"))
				}
				s.wantRuns(j, want...)
				s.equal("commands", len(s.commands()), 12)
				s.equal("most commands in a transaction", largest.Load(), int64(5))
			})
		})
	}
}

func TestLargeOutputOfManyRunsTakesSeveralTransactions(t *testing.T) {
	simulate(t, func(s *site) {
		largest := s.largestBatch(job.Run.Size)
		job := s.create(`"cron":"* * * * * ?","overlap":"allow"`, `"command":{"name":"ping","wait":"1m","target":{"devices":`+s.longList()+`}}`)
		a := s.start("a")
		s.until(7.5)
		a.stop()
		runs := s.runs(job)
		s.equal("runs", len(runs), 7)
		for _, run := range runs {
			s.equal("end", run.Error, nodeStopped.reason)
		}
		s.equal("a transaction stays near its bound", largest.Load() < maxBatchBytes+int64(runs[0].Size()), true)
	})
}

func TestCountingALongOutageHoldsUpNoOtherJob(t *testing.T) {
	simulate(t, func(s *site) {
		var order []string
		s.taken = func(taken map[string][]job.Run) {
			for job := range taken {
				order = append(order, job)
			}
		}
		const outage = 3*maxCounted + 1
		busy := s.create(`"cron":"@every 1s","misfire":"catch_up","catch_up_limit":3`, ping)
		other := s.create(`"name":"other","cron":"@hourly"`, ping)
		s.until(outage + 0.5)
		a := s.start("a")
		s.until(outage + 0.6)
		a.stop()
		s.wantRuns(busy, "1 missed x99997", "99998 missed x99997", "199995 missed x99997", "299992 missed x7",
			"299999 succeeded @300001", "300000 succeeded @300001", "300001 succeeded")
		s.equal("the other job is in one of the first two transactions", slices.Contains(order[:3], other), true)
	})
}

func TestRunKeepsOnlyItsFirstLongListsOfDevices(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a := s.start("a")
	source := scripted(`
		var ids []string
		json.Unmarshal([]byte(` + strconv.Quote(s.longList()) + `), &ids)
		for i := range 3 { fleet.Devices(ids...).Send("blink", Params{"i": i}) }
		fleet.Devices("ac-1").Send("blink", nil)`)
	for _, run := range []job.Run{s.runToEnd(s.create(never, source), ""), a.TestScript(t.Context(), operator.Actor(), specOf(source), "")} {
		var got []string
		for _, c := range run.Commands {
			got = append(got, c.Addressee())
		}
		s.equal(run.Error, got, []string{"a list of 2000", "a long list", "a long list", "a list of 1"})
	}
}

func TestScriptIsRefusedAnAnswerOfManyMegabytes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a := s.start("a")
	attributes := map[string]string{}
	for i := range 64 {
		attributes[fmt.Sprint("a", i)] = strings.Repeat("x", 1024)
	}
	for i := range 130 {
		enrollment := fmt.Appendf(nil, `{"id":"big-%d","feeder":"big","attributes":%s}`, i, must(json.Marshal(attributes)))
		var e device.Enrollment
		s.ok(json.Unmarshal(enrollment, &e))
		_, err := s.services.Devices.Enroll(t.Context(), operator, e)
		s.ok(err)
	}
	f := scriptFleet{Scheduler: a.Scheduler, by: operator}

	listed := s.runToEnd(s.create(never, `"name":"list"`, scripted(`return len(fleet.Feeder("big").List())`)), "")
	s.equal("devices, which come in pages", listed.Error+string(listed.Result), "130")

	s.runToEnd(s.create(never, `"command":{"name":"ping","target":{"feeder":"big"}}`), "")
	record := s.commands()[0]
	remark := command.Remark{Result: must(json.Marshal(strings.Repeat("x", 100_000)))}
	lease, _ := a.slots.Lease(0)
	reply := func(devices []uint32) {
		var receipts []command.Receipt
		for _, device := range devices {
			receipts = append(receipts, command.Receipt{CommandID: record.ID, Device: device, State: command.Succeeded, Remark: remark, Lease: lease})
		}
		must(s.store.RecordReceipts(t.Context(), receipts, time.Now()))
	}
	devices := record.Ledger.Audience().ToArray()
	reply(devices[:30])
	replies := must(f.Replies(t.Context(), record.ID))
	s.equal("replies", []int{len(replies), len(replies[29].Result), len(replies[30].Result)}, []int{130, 100_002, 0})
	reply(devices[30:])
	_, err := f.Replies(t.Context(), record.ID)
	s.contains(fmt.Sprint(err), "the replies have over 8 MiB")
}

func TestHTTPJobKeepsTheStartOfALargeAnswer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a := s.start("a")
	large := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", 4<<20)) })
	for range 5 { // together more than may be held
		service := httptest.NewServer(large)
		t.Cleanup(service.Close)
		must(s.jobs.Register(t.Context(), operator, "large", service.Listener.Addr().String()))
	}
	run := s.runToEnd(s.create(never, `"http":{"url":"large/x","all":true}`), "")
	s.equal(run.Error, run.Status, job.RunSucceeded)
	s.equal("bytes kept", strings.Count(string(run.Result), "x"), maxKeptBody/5*5)

	run = a.TestScript(t.Context(), operator.Actor(), specOf(scripted(`http.Get("large/x").SendAll()`)), "")
	s.contains(run.Error, "together larger than 16 MiB")
}
