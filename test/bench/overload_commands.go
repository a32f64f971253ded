package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

// serveUnderSheds starts a server whose every device has obeyed a shed of its own.
func (t *trial) serveUnderSheds(ctx context.Context) (sheds int, err error) {
	sheds = t.scaled(20_000)
	if err := t.serve(ctx, sheds); err != nil {
		return 0, err
	}
	request := command.Request{Name: aircon.Shed, Params: json.RawMessage(`{"target_c":27}`), For: new(fleet.Duration(2 * time.Hour))}
	return sheds, t.server.fill(ctx, sheds, func(tx store.Tx, i int) error {
		return insertObeyed(tx, request, roaring.BitmapOf(uint32(bystanders+i)))
	})
}

// restore ends all sheds with one command, and lasts until none is listed as in force.
func (t *trial) restore(ctx context.Context) (string, error) {
	sheds, err := t.serveUnderSheds(ctx)
	if err != nil {
		return "", err
	}
	var accepted time.Duration
	err = t.measure(ctx, func() error {
		began := time.Now()
		if _, err := api.Post[api.Command](ctx, t.server.api, "/commands", api.CommandRequest{Name: aircon.Restore, Target: api.Target{All: true}}); err != nil {
			return err
		}
		accepted = time.Since(began)
		return until(ctx, "the sheds to end", func() (bool, error) {
			inForce, err := api.Collect(api.List[api.Command](ctx, t.server.api, "/commands", url.Values{"in_force": {"true"}}), 2*bystanders)
			return !slices.ContainsFunc(inForce, func(c api.Command) bool { return c.Priority != command.Emergency }), err
		})
	})
	return fmt.Sprintf("accepted in %.0f ms; %d sheds ended", milliseconds(accepted), sheds), err
}

// timed has many open pages follow the emergencies. Its time is the median of a round of them.
func (t *trial) timed(ctx context.Context) (string, error) {
	sheds, err := t.serveUnderSheds(ctx)
	if err != nil {
		return "", err
	}
	var rounds []time.Duration
	err = t.measure(ctx, func() error {
		for began := time.Now(); time.Since(began) < t.For; time.Sleep(250 * time.Millisecond) { // the stream's fastest pace
			took, err := t.askAtOnce(ctx, 1, func(int) string { return "/emergencies" })
			if err != nil {
				return err
			}
			rounds = append(rounds, took)
		}
		t.took = median(rounds)
		return nil
	})
	return fmt.Sprintf("%d lists at once, among %d commands", readers, sheds), err
}
