package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// readingPause makes the devices send 16 MB a second in all.
const readingPause = 50 * time.Millisecond

// fullDisk has devices send readings until the server says that its disk is full, and for a while after.
// The server must then be ready, and start again.
func (t *trial) fullDisk(ctx context.Context) (string, error) {
	const devices, size, leastMegabytes = 200, 4000, 96 // that is what PostgreSQL and its reserve need
	megabytes := max(leastMegabytes, t.scaled(128))
	if err := t.serveOnDisk(ctx, devices, megabytes); err != nil {
		return "", err
	}
	c, err := t.connectModest(devices)
	if err != nil {
		return "", err
	}
	err = t.measure(ctx, func() error {
		began := time.Now()
		for _, k := range c.links {
			go func() {
				for k.publishReadings(fmt.Appendf(nil, `{"text":%q}`, noise(size))) == nil {
					time.Sleep(readingPause)
				}
			}()
		}
		err := until(ctx, "the disk to fill", func() (bool, error) { return t.server.hasAlert(ctx, "disk_full") })
		t.took = time.Since(began)
		time.Sleep(t.For)
		return err
	})
	if err == nil && !testbed.Ready(t.server.api.URL) {
		err = errors.New("the server is not ready, though it stores commands")
	}
	if err == nil {
		_, err = t.server.crash()
	}
	return fmt.Sprintf("%d readings filled %d MiB; restarted", c.readings.count.Load(), megabytes), err
}

// serveOnDisk puts the data folder on a small disk, or all of a database but its write-ahead log.
func (t *trial) serveOnDisk(ctx context.Context, devices, megabytes int) error {
	disk, err := testbed.LaunchDisk(megabytes)
	if err != nil {
		return err
	}
	t.rig.atReset(func() { _ = disk.Close() })
	if !t.postgres {
		return t.serve(ctx, devices, "--data-dir", disk.Dir)
	}
	url, err := t.rig.postgres()
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range []string{"CREATE TABLESPACE small LOCATION '" + disk.Dir + "'", "CREATE DATABASE small TABLESPACE small"} {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	t.database = strings.Replace(url, "/postgres?", "/small?", 1)
	return t.serve(ctx, devices)
}

func (k *kingfleet) hasAlert(ctx context.Context, kind string) (bool, error) {
	alerts, err := api.Collect(api.List[api.Alert](ctx, k.api, "/alerts", nil), 0)
	return slices.ContainsFunc(alerts, func(a api.Alert) bool { return string(a.Kind) == kind }), err
}
