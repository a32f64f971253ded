package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	dialers = 100

	reportTick = 10 * time.Millisecond
	probeTick  = 100 * time.Millisecond

	// patience is how long anything may take before it counts as lost.
	patience     = 2 * time.Minute
	longPatience = 10 * patience // for gigabytes
)

// A crowd is a connected fleet.
type crowd struct {
	links   []*link
	devices int

	commands, replies, readings tally // received; acknowledged; acknowledged
	readingsSent                atomic.Int64
	flooding                    atomic.Bool
	readingWaits                *stopwatch

	largeReplies atomic.Int64 // how many of the next replies have largeEnding
	largeEnding  []byte
}

// plainEnding follows the id in a reply.
var plainEnding = []byte(`,"status":"succeeded"}`)

func (c *crowd) replyEnding() []byte {
	if c.largeReplies.Load() > 0 && c.largeReplies.Add(-1) >= 0 {
		return c.largeEnding
	}
	return plainEnding
}

// gather connects and subscribes a fleet.
func gather(e endpoint, logins []login) (*crowd, error) {
	return gatherBy(func() endpoint { return e }, logins)
}

func gatherBy(choose func() endpoint, logins []login) (*crowd, error) {
	return gatherAtOnce(dialers, logins, func(l login, filters []string) (*link, error) { return choose().dial(l, 1, filters...) })
}

func gatherAtOnce(atOnce int, logins []login, dial func(l login, filters []string) (*link, error)) (*crowd, error) {
	c := &crowd{links: make([]*link, len(logins))}
	var dialing errgroup.Group
	dialing.SetLimit(atOnce)
	for i, l := range logins {
		c.devices += len(l.devices)
		dialing.Go(func() (err error) {
			filters := make([]string, len(l.devices))
			for i, device := range l.devices {
				filters[i] = "devices/" + device + "/commands"
			}
			if c.links[i], err = dial(l, filters); err == nil {
				go c.links[i].play(c)
			}
			return err
		})
	}
	return c, dialing.Wait()
}

func (c *crowd) disperse() {
	for _, k := range c.links {
		if k != nil {
			_ = k.socket.Close()
		}
	}
}

// timeBroadcast returns the time from calling send to the PUBACK of the last device's reply.
func (c *crowd) timeBroadcast(ctx context.Context, send func() error) (time.Duration, error) {
	goal, began := c.replies.count.Load()+int64(c.devices), time.Now()
	if err := send(); err != nil {
		return 0, err
	}
	err := c.replies.await(ctx, goal)
	return time.Since(began), err
}

// flood has each link keep one reading in flight for a while, and returns how many were acknowledged a second.
func (c *crowd) flood(ctx context.Context, length time.Duration) (float64, error) {
	before, began := c.readings.count.Load(), time.Now()
	c.flooding.Store(true)
	for _, k := range c.links {
		if err := k.sendReading(k.devices[0], c); err != nil {
			return 0, err
		}
	}
	time.Sleep(length - time.Since(began))
	c.flooding.Store(false)
	err := c.awaitReadings(ctx)
	return float64(c.readings.count.Load()-before) / time.Since(began).Seconds(), err
}

// timeReadings must come before the first reading.
func (c *crowd) timeReadings() { c.readingWaits = &stopwatch{started: make(map[*link][]time.Time)} }

// report has the devices report in turn until ctx ends.
func (c *crowd) report(ctx context.Context, perSecond int) error {
	order := rand.Perm(len(c.links)) // spreads them over the scale units
	began, total := time.Now(), 0
	for tick := time.Tick(reportTick); ctx.Err() == nil; <-tick {
		for ; float64(total) < time.Since(began).Seconds()*float64(perSecond); total++ {
			k, round := c.links[order[total%len(order)]], total/len(order)
			if err := k.sendReading(k.devices[round%len(k.devices)], c); err != nil {
				return err
			}
		}
	}
	return nil
}

// probe sends a command each probeTick for a while, and returns how long each took to arrive. The time runs
// from when it was due, so that a stall counts against every command that it held up.
func (c *crowd) probe(ctx context.Context, length time.Duration, send func() error) (arrivals []time.Duration, err error) {
	commands, replies, began := c.commands.count.Load(), c.replies.count.Load(), time.Now()
	for due := began; due.Sub(began) < length; due = due.Add(probeTick) {
		time.Sleep(time.Until(due))
		if err := send(); err != nil {
			return nil, err
		}
		if err := c.commands.await(ctx, commands+int64(len(arrivals))+1); err != nil {
			return nil, err
		}
		arrivals = append(arrivals, time.Since(due))
	}
	return arrivals, c.replies.await(ctx, replies+int64(len(arrivals)))
}

func (c *crowd) awaitReadings(ctx context.Context) (err error) {
	for err == nil && c.readings.count.Load() < c.readingsSent.Load() {
		err = c.readings.await(ctx, c.readingsSent.Load())
	}
	return err
}

// A tally counts events for one waiter.
type tally struct {
	count atomic.Int64
	goal  atomic.Pointer[goal]
}

type goal struct {
	count   int64
	reached chan struct{}
}

func (t *tally) add() {
	count := t.count.Add(1)
	if g := t.goal.Load(); g != nil && g.count == count {
		close(g.reached)
	}
}

func (t *tally) await(ctx context.Context, count int64) error {
	g := &goal{count, make(chan struct{})}
	if t.goal.Store(g); t.count.Load() >= count {
		return nil
	}
	select {
	case <-g.reached:
		return nil
	case <-time.After(patience):
		return fmt.Errorf("%d answers never came", count-t.count.Load())
	case <-ctx.Done():
		return ctx.Err()
	}
}
