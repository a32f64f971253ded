package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// historyLogins is how many devices connect in each round.
const historyLogins = 5000

type historyBench struct {
	Commands int `default:"5000000" help:"Finished commands in the long history."`
	Postgres bool
}

// A past is a server with a history, and its fleet.
type past struct {
	*kingfleet
	logins []login
}

// Run compares a store of many finished commands with one that has just a few, so that the same calls get the same answers.
func (b *historyBench) Run(ctx context.Context, r *rig) error {
	var pasts [2]past
	for i, commands := range []int{0, b.Commands} {
		server, err := r.kingfleetOn(b.Postgres)
		if err != nil {
			return err
		}
		logins, err := server.enroll(ctx, historyDevices, 0)
		if err != nil {
			return err
		}
		if err := server.fillHistory(ctx, commands); err != nil {
			return err
		}
		pasts[i] = past{server, logins}
	}

	rows := []string{fmt.Sprintf("Median, ms\tWith %d commands\tWith %d more\tRatio", 2*historyPage, b.Commands)}
	for _, deed := range []struct {
		name   string
		rounds int
		do     func(past, context.Context) error
	}{
		{"Ready after SIGKILL", 9, past.restart},
		{fmt.Sprint(historyLogins, " devices connect"), 9, past.connect},
		{"List commands", 200, listing("/commands", historyPage)},
		{"List a busy device's", 200, listing("/devices/"+directLogin(busyDevice).id+"/commands", historyPage)},
		{"List a quiet device's", 200, listing("/devices/"+directLogin(quietDevice).id+"/commands", 0)},
		{"Accept a command", 200, past.sendToOne},
	} {
		var took [2][]time.Duration
		for range deed.rounds {
			for i, p := range pasts { // taking turns gives both the same share of the machine's moods
				began := time.Now()
				if err := deed.do(p, ctx); err != nil {
					return fmt.Errorf("%s: %w", deed.name, err)
				}
				took[i] = append(took[i], time.Since(began))
			}
		}
		short, long := milliseconds(median(took[0])), milliseconds(median(took[1]))
		rows = append(rows, fmt.Sprintf("%s\t%.2f\t%.2f\t%.2f ×", deed.name, short, long, long/short))
	}
	return printTable(fmt.Sprintf("%d devices on %s", historyDevices, storeName(b.Postgres)), rows...)
}

func (p past) restart(context.Context) error {
	_, err := p.crash()
	return err
}

func (p past) connect(context.Context) error {
	c, err := gather(p.endpoint, p.logins[:historyLogins])
	if err == nil {
		c.disperse()
	}
	return err
}

func (p past) sendToOne(ctx context.Context) error {
	return p.send(ctx, command.ReportState, p.logins[rand.N(len(p.logins))].id)
}

func listing(path string, want int) func(past, context.Context) error {
	return func(p past, ctx context.Context) error {
		page, err := api.Call[api.Page[struct{}]](ctx, p.api, http.MethodGet, fmt.Sprint(path, "?limit=", historyPage), nil)
		if err == nil && len(page.Items) != want {
			err = fmt.Errorf("got %d commands, not %d", len(page.Items), want)
		}
		return err
	}
}
