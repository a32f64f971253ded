package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

const retryPause = 20 * time.Millisecond

func TestAcknowledgedMeansStoredThroughTwentyKills(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--rollup-window", "1s")
	ids := s.enroll(16)
	online, offline := ids[:8], ids[8:]
	broadcast := s.send(shedToAll)

	load, stopLoad := context.WithCancel(t.Context())
	defer stopLoad()
	var acknowledged atomic.Int64
	var workers sync.WaitGroup
	reporters := make([]reporter, len(online))
	for i, id := range online {
		reporters[i] = reporter{id: id, replied: make(map[string]bool), progress: &acknowledged}
		workers.Go(func() { reporters[i].run(load, t, s.mqtt) })
	}
	var accepted []string
	workers.Go(func() { accepted = sendUntilDone(load, s.api, online) })

	random := rand.New(rand.NewPCG(2027, 723))
	for range 20 {
		moment := acknowledged.Load() + 1 + random.Int64N(150)
		testbed.Eventually(t, "more load", func() bool { return acknowledged.Load() >= moment })
		s.kill()
		s.start()
	}
	stopLoad()
	workers.Wait()

	stored := make(map[string]api.Command)
	numbers := make(map[string]bool)
	for command, err := range api.List[api.Command](t.Context(), s.api, "/commands", nil) {
		must(t, err)
		if numbers[string(command.Params)] {
			t.Errorf("command %s is stored twice", command.Params)
		}
		stored[command.ID], numbers[string(command.Params)] = command, true
	}
	for _, id := range accepted {
		if _, ok := stored[id]; !ok {
			t.Errorf("accepted command %s is lost", id)
		}
	}
	for _, r := range reporters {
		r.check(t, s, stored)
	}
	if len(accepted) < 20 {
		t.Errorf("only %d commands were accepted, too few to tell", len(accepted))
	}

	s.wantCounts(broadcast.ID, command.Counts{command.Succeeded: len(online), command.Queued: len(offline)})
	for _, id := range offline {
		s.listen(id, v311).obey()
	}
	s.wantCounts(broadcast.ID, command.Counts{command.Succeeded: len(ids)})
}

// sendUntilDone sends numbered commands, each until it gets an answer, and returns their ids.
func sendUntilDone(ctx context.Context, client *api.Client, devices []string) (accepted []string) {
	for ctx.Err() == nil {
		n := len(accepted)
		request := api.CommandRequest{Name: "count", Params: fmt.Append(nil, n), Target: api.Target{Device: &devices[n%len(devices)]}}
		if command, err := api.PostOnce[api.Command](ctx, client, "/commands", request, fmt.Sprint("key-", n)); err == nil {
			accepted = append(accepted, command.ID)
		} else {
			time.Sleep(retryPause)
		}
	}
	return accepted
}

// A reporter is a device that reports and replies without rest, and notes what was acknowledged.
type reporter struct {
	id       string
	progress *atomic.Int64
	readings int             // those with a lower seq are acknowledged
	replied  map[string]bool // by command id
}

func (r *reporter) run(ctx context.Context, t *testing.T, addr string) {
	began := time.Now().UTC().Format(time.RFC3339)
	for ; ctx.Err() == nil; time.Sleep(retryPause) {
		d, code, err := dial(t, addr, r.id, keyOf(r.id), v311)
		if err != nil || code != 0 {
			continue
		}
		_, err = d.trySubscribe(d.topic("commands"), 1)
		for err == nil && ctx.Err() == nil {
			// A reading whose PUBACK was lost is sent again, with the same time and seq.
			if _, err = d.publish(d.topic("telemetry"), fmt.Sprintf(`{"seq":%d,"time":%q}`, r.readings, began)); err == nil {
				r.readings++
				r.progress.Add(1)
				err = r.answer(d)
			}
		}
		d.hangUp()
	}
}

func (r *reporter) answer(d *mqttDevice) error {
	for len(d.unread) > 0 {
		c := d.next()
		if err := d.tryAcknowledge(c); err != nil {
			return err
		}
		if _, err := d.publish(d.topic("replies"), fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, c.ID)); err != nil {
			return err
		}
		r.replied[c.ID] = true
	}
	return nil
}

func (r *reporter) check(t *testing.T, s *server, commands map[string]api.Command) {
	copies := make(map[int]int)
	for _, reading := range s.readings(r.id) {
		var seq int
		must(t, json.Unmarshal(reading["seq"], &seq))
		copies[seq]++
	}
	for seq := range r.readings {
		if copies[seq] != 1 {
			t.Errorf("%s: acknowledged reading %d is stored %d times", r.id, seq, copies[seq])
		}
	}
	for id := range r.replied {
		if commands[id].Counts[command.Succeeded] == 0 {
			t.Errorf("%s: the acknowledged reply to %s is lost", r.id, id)
		}
	}
}
