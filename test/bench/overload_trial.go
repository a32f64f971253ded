package main

import (
	"cmp"
	"context"
	"sync"
	"time"
)

const memoryTick = 10 * time.Millisecond

// A trial is one row of the overload benchmark, on one store and at one scale.
type trial struct {
	*overloadBench
	rig      *rig
	postgres bool
	scale    float64

	database    string // its URL, if a row has made one
	certificate string // the file, if the server has one
	server      *kingfleet
	logins      []login // of all but the bystanders
	connected   int     // the first so many of them

	calm, loaded []time.Duration
	took         time.Duration // the row's work, which is the whole load unless that sets it
	peakKiB      float64
}

func (t *trial) scaled(amount int) int { return max(1, int(float64(amount)*t.scale)) }

// serve starts a server with so many devices beside the bystanders.
func (t *trial) serve(ctx context.Context, devices int, flags ...string) (err error) {
	if t.postgres && t.database == "" {
		if t.database, err = t.rig.postgres(); err != nil {
			return err
		}
	}
	if t.postgres {
		flags = append(flags, "--postgres", t.database)
	}
	if t.server, err = t.rig.kingfleet(flags...); err != nil {
		return err
	}
	logins, err := t.server.enrollAndRestart(ctx, bystanders+max(devices, t.Sockets), 0)
	if err == nil {
		t.logins = logins[bystanders:]
	}
	return err
}

// take returns devices that have not been taken yet.
func (t *trial) take(count int) []login {
	t.connected += count
	return t.logins[t.connected-count : t.connected]
}

func (t *trial) connect(count int) (*crowd, error) {
	c, err := gather(t.server.endpoint, t.take(count))
	t.rig.atReset(c.disperse)
	return c, err
}

// measure times emergencies while all is calm, and then while a load runs.
func (t *trial) measure(ctx context.Context, load func() error) error {
	if _, err := t.connect(max(0, t.Sockets-t.connected)); err != nil {
		return err
	}
	w, err := t.rig.watch(bystanderCommand{t.server.api.URL, t.server.addr, t.certificate})
	if err != nil {
		return err
	}
	defer w.kill()
	if t.calm, err = w.during(ctx, func() error { time.Sleep(calmTime); return nil }); err != nil {
		return err
	}
	defer t.followMemory()()
	t.loaded, err = w.during(ctx, func() error {
		defer func(began time.Time) { t.took = cmp.Or(t.took, time.Since(began)) }(time.Now())
		return load()
	})
	return err
}

func (t *trial) followMemory() (stop func()) {
	var following sync.WaitGroup
	server, stopped := t.server.process, make(chan struct{})
	following.Go(func() {
		for tick := time.Tick(memoryTick); ; {
			used, _ := server.memoryKiB() // the row notices a server that has died
			t.peakKiB = max(t.peakKiB, used)
			select {
			case <-tick:
			case <-stopped:
				return
			}
		}
	})
	return func() { close(stopped); following.Wait() }
}

// await waits for a count, for as long as the server lives.
func (t *trial) await(ctx context.Context, what string, answers *tally, count int) error {
	return until(ctx, what, func() (bool, error) { return answers.count.Load() >= int64(count), t.server.failure() })
}
