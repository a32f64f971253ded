package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	memoryCap    = 2 << 30
	emergencyAim = 250 * time.Millisecond
	calmTime     = 2 * time.Second

	// maxSockets is about what one process can hold, with the usual limit of 20,000 open files.
	maxSockets = 18_000
)

type overloadBench struct {
	Rows    []string      `enum:"${rows}" default:"${rows}"`
	Stores  []string      `enum:"bbolt,postgres" default:"bbolt,postgres"`
	Scale   []float64     `default:"1" help:"Multiplies each row's bytes, commands or handshakes. With several, times are compared with the first's."`
	Sockets int           `help:"Connect idle devices until there are so many sockets, such as 18000."`
	For     time.Duration `default:"5s" help:"How long the rows that have no end go on."`
}

// An overload is one row: it sets a trial up, has it measure the load, and says what came of that.
type overload struct {
	name string
	run  func(*trial, context.Context) (outcome string, err error)
}

var overloads = []overload{
	{"handshakes", (*trial).handshakes},
	{"large-replies", largeReplies(2500, 128_000)},
	{"many-replies", largeReplies(10_000, 20_000)},
	{"arrays", (*trial).arrays},
	{"restore", (*trial).restore},
	{"large-readings", (*trial).largeReadings},
	{"workbook", (*trial).workbook},
	{"timed", (*trial).timed},
	{"full-disk", (*trial).fullDisk},
}

func overloadNames() (names []string) {
	for _, row := range overloads {
		names = append(names, row.name)
	}
	return names
}

func (b *overloadBench) Run(ctx context.Context, r *rig) (failures error) {
	r.wrapper = []string{"prlimit", fmt.Sprint("--data=", memoryCap), "--"}
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = readers
	lines := []string{"Row\tStore\tScale\tCalm p99\tLoaded p99\tWorst\tEmergencies\tPeak MiB\tTime\tOutcome"}
	for _, row := range overloads {
		if !slices.Contains(b.Rows, row.name) {
			continue
		}
		for _, store := range b.Stores {
			var first time.Duration
			for _, scale := range b.Scale {
				t := &trial{overloadBench: b, rig: r, postgres: store == "postgres", scale: scale}
				outcome, err := row.run(t, ctx)
				if err != nil && t.server != nil && t.server.process != nil {
					err = errors.Join(err, t.server.failure())
				}
				if r.reset(); ctx.Err() != nil {
					return ctx.Err()
				}
				line := fmt.Sprintf("%s\t%s\t%g\t", row.name, storeName(t.postgres), scale)
				if err != nil {
					line, failures = line+"failed\t\t\t\t\t\t", errors.Join(failures, fmt.Errorf("%s on %s: %w", row.name, store, err))
				} else {
					line += t.figures(first) + "\t" + outcome
				}
				if scale == b.Scale[0] {
					first = t.took
				}
				progress("%s", line)
				lines = append(lines, line)
			}
		}
	}
	title := fmt.Sprintf("A bystander's emergency, from the API to its stored reply, under a cap of %d GiB; ! marks a p99 over %v", memoryCap>>30, emergencyAim)
	return errors.Join(failures, printTable(title, lines...))
}

func (t *trial) figures(first time.Duration) string {
	p99, mark, growth := percentile(t.loaded, 99), "", ""
	if p99 > emergencyAim {
		mark = " !"
	}
	if first > 0 {
		growth = fmt.Sprintf(" (%.1f ×)", t.took.Seconds()/first.Seconds())
	}
	return fmt.Sprintf("%.0f ms\t%.0f ms%s\t%.0f ms\t%d\t%.0f\t%.3f s%s", milliseconds(percentile(t.calm, 99)), milliseconds(p99), mark,
		milliseconds(slices.Max(t.loaded)), len(t.loaded), t.peakKiB/1024, t.took.Seconds(), growth)
}
