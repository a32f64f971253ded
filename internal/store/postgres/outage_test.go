package postgres

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestAllResumesAfterPostgreSQLRestarts(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	url := server.NewDatabase(t)
	a, b := openCore(t, url), openCore(t, url)
	before, err := a.AcceptCommand(t.Context(), blink(1))
	noError(t, err)

	server.Stop()
	if _, err := a.AcceptCommand(t.Context(), blink(1)); err == nil || fleet.IsRefusal(err) {
		t.Errorf("with the server down, a write got %v", err)
	}
	if _, err := a.Command(t.Context(), before.ID); err == nil || fleet.IsRefusal(err) {
		t.Errorf("with the server down, a look-up got %v", err)
	}

	noError(t, server.Start())
	waitUntil(t, "reads work again", func() bool {
		_, err := b.Command(t.Context(), before.ID)
		return err == nil && readAsAnOwner(t.Context(), b) == nil
	})
	wantNews(t, a, b)
}

func TestNoCallHangsOnABlackHole(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	url := server.NewDatabase(t)
	link := testbed.Proxy(t, server.Addr)
	cutOffURL := strings.Replace(url, server.Addr, link.Addr, 1)
	s, other := openCore(t, cutOffURL), openCore(t, url)

	ctx := context.Background() // no deadline
	calls := map[string]func() error{
		"AcceptCommand":  func() error { _, err := s.AcceptCommand(ctx, blink(1)); return err },
		"Claims":         func() error { _, err := s.Claims(ctx); return err },
		"CommandChanges": func() error { _, _, err := s.CommandChanges(ctx, 0); return err },
		"DeviceChanges":  func() error { _, err := s.DeviceChanges(ctx, 0, func([]device.Device) {}); return err },
		"SavePresence":   func() error { return s.SavePresence(ctx, "a", roaring.New(), nil) },
		"Open": func() error {
			opened, err := Open(ctx, cutOffURL)
			if err != nil {
				return err
			}
			return opened.Close()
		},
	}
	callAll := func(wantFailure bool) {
		var callers sync.WaitGroup
		for name, call := range calls {
			callers.Go(func() {
				if err := call(); (err != nil) != wantFailure {
					t.Errorf("%s returned %v", name, err)
				}
			})
		}
		callers.Wait()
	}
	callAll(false) // so that the pools hold connections that seem sound

	link.BlackHole()
	giveUp := time.AfterFunc(time.Minute, link.Cut)
	callAll(true)
	if !giveUp.Stop() {
		t.Fatal("a call hung until its connection was closed")
	}

	link.Restore()
	waitUntil(t, "reads work again", func() bool { return readAsAnOwner(ctx, s) == nil })
	wantNews(t, other, s)
}

func TestOpenKeepsThePasswordOutOfItsErrors(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"postgres://user:hunter2@127.0.0.1:port/db", "postgres://user:hunter2@" + testbed.FreeAddr(t) + "/db"} {
		if _, err := Open(t.Context(), url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error without the password", err)
		}
	}
}
