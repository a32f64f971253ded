package postgres

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// TestCluster holds what takes more than one node to show.
func TestCluster(t *testing.T) {
	t.Parallel()
	server := testbed.Postgres(t)
	for name, test := range map[string]func(t *testing.T, url string){
		"NodesStartTogetherOnAnEmptyDatabase": nodesStartTogether,
		"DatabaseFromANewerVersionIsRefused":  newerDatabaseIsRefused,
		"NodesShareOneOrderOfCommands":        nodesShareOneOrder,
		"NewsReachesOtherNodes":               newsReachesOtherNodes,
		"PausedNodeLosesItsLocksAndItsWrite":  pausedNodeLosesItsLocks,
		"NodePausedMidResultLosesItsLocks":    nodePausedMidResult,
		"FeedIsReadWhileWritesAreStuck":       feedIsReadWhileWritesAreStuck,
		"HiddenAndDiscardedVersionsAreGone":   deadVersionsAreRemoved,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.NewDatabase(t))
		})
	}
}

func nodesStartTogether(t *testing.T, url string) {
	var nodes errgroup.Group
	for range 4 {
		nodes.Go(func() error {
			s, err := Open(t.Context(), url)
			if err != nil {
				return err
			}
			_, err = s.Claims(t.Context())
			return errors.Join(err, s.Close())
		})
	}
	noError(t, nodes.Wait())
}

func newerDatabaseIsRefused(t *testing.T, url string) {
	noError(t, openCore(t, url).backend.execute(t.Context(), `INSERT INTO core_schema_versions (version_id, is_applied) VALUES (9999, true)`))
	if _, err := Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "run the newer version") {
		t.Fatalf("got %v, want a refusal that names the fix", err)
	}
}

func nodesShareOneOrder(t *testing.T, url string) {
	const nodes, each = 3, 30
	reader := openCore(t, url)
	var writers errgroup.Group
	for range nodes {
		s := openCore(t, url)
		writers.Go(func() (err error) {
			for n := 0; n < each && err == nil; n++ {
				_, err = s.AcceptCommand(t.Context(), blink(1))
			}
			return err
		})
	}
	var after fleet.Revision
	next := command.Seq(1)
	waitUntil(t, "the feed has every command", func() bool {
		records, latest, err := reader.CommandChanges(t.Context(), after)
		noError(t, err)
		for _, record := range records {
			if record.Seq != next {
				t.Fatalf("got seq %d, want %d", record.Seq, next)
			}
			next++
		}
		after = latest
		return next > nodes*each
	})
	noError(t, writers.Wait())
}

func newsReachesOtherNodes(t *testing.T, url string) {
	wantNews(t, openCore(t, url), openCore(t, url))
}

func pausedNodeLosesItsLocks(t *testing.T, url string) {
	paused, heir := openCore(t, url), openCore(t, url)
	leases, err := paused.ClaimSlots(t.Context(), "paused", []fleet.Lease{{Slot: 1}})
	noError(t, err)
	submission := blink(1)
	submission.Lease = &leases[0]

	err = paused.Write(t.Context(), func(tx store.Tx) error {
		_, err := commandrules.Accept(tx, submission)
		noError(t, errors.Join(err, tx.Writer.(*transaction).flush()))
		if won, err := heir.ClaimSlots(t.Context(), "heir", leases); len(won) != 1 {
			t.Errorf("the takeover won %v: %v", won, err)
		}
		return nil
	})
	if err == nil {
		t.Error("the paused node's write committed after the takeover")
	}
	if live, _, err := heir.LiveCommands(t.Context()); err != nil || len(live) > 0 {
		t.Errorf("got %d commands and %v, want none", len(live), err)
	}
	if _, err := paused.AcceptCommand(t.Context(), submission); !errors.Is(err, store.ErrFenced) {
		t.Errorf("once resumed, got %v, want ErrFenced", err)
	}
}

func nodePausedMidResult(t *testing.T, url string) {
	paused, other := openCore(t, url), openCore(t, url)
	err := paused.backend.Update(t.Context(), func(w store.Writer) error {
		tx := w.(*transaction)
		rows, err := tx.raw.Query(tx.ctx, `SELECT repeat('x', 1000) FROM generate_series(1, 100000)`) // more than sockets buffer
		noError(t, err)
		defer rows.Close()
		if _, err := other.AcceptCommand(t.Context(), blink(1)); err != nil || tx.ctx.Err() != nil {
			t.Errorf("the other node's write got %v, with the paused one at %v", err, tx.ctx.Err())
		}
		return nil
	})
	if err == nil {
		t.Error("the paused node's transaction committed")
	}
}

func feedIsReadWhileWritesAreStuck(t *testing.T, url string) {
	s := openCore(t, url)
	blocker, err := openCore(t, url).backend.pool.Begin(t.Context())
	noError(t, err)
	defer blocker.Rollback(context.Background()) //nolint:errcheck // it frees the connection if the test fails
	_, err = blocker.Exec(t.Context(), `SET LOCAL idle_in_transaction_session_timeout = 0; LOCK instances, commands IN EXCLUSIVE MODE`)
	noError(t, err)

	var writes errgroup.Group
	for range 2 * s.backend.pool.Stat().MaxConns() {
		writes.Go(func() error {
			return s.SaveInstance(t.Context(), job.Instance{Namespace: "stuck", ExpiresAt: time.Now()})
		})
		writes.Go(func() error { _, err := s.AcceptCommand(t.Context(), blink(1)); return err })
	}
	waitUntil(t, "writes fill the pool", func() bool { return s.backend.pool.Stat().AcquiredConns() == s.backend.pool.Stat().MaxConns() })
	noError(t, readAsAnOwner(t.Context(), s))
	noError(t, blocker.Commit(t.Context()))
	noError(t, writes.Wait())
}

func deadVersionsAreRemoved(t *testing.T, url string) {
	s, ctx, now := openCore(t, url), t.Context(), time.Now()
	devices := []device.Device{{ID: "ac-0"}}
	wantRows := func(want int) {
		t.Helper()
		var got int
		noError(t, s.backend.pool.QueryRow(ctx, `SELECT count(*) FROM devices`).Scan(&got))
		if got != want {
			t.Fatalf("the device has %d rows, want %d", got, want)
		}
	}
	for base := range fleet.Revision(4) {
		id, err := s.StageImport(ctx, devices, now, func(int) {})
		noError(t, errors.Join(err, s.PublishImport(ctx, base, id, now)))
	}
	wantRows(2)
	_, err := s.StageImport(ctx, devices, now, func(int) {})
	noError(t, errors.Join(err, s.SaveDevices(ctx, 4, devices, now)))
	wantRows(2)
	noError(t, s.DiscardImports(ctx, now.Add(time.Hour)))
	wantRows(1)
}

func blink(audience ...fleet.DeviceNumber) commandrules.Submission {
	now := time.Now().UTC()
	return commandrules.Submission{
		Command:  command.Command{Name: "blink", Params: []byte("{}"), Priority: command.Normal, CreatedAt: now, ExpiresAt: now.Add(time.Hour)},
		Audience: roaring.BitmapOf(audience...),
	}
}

func readAsAnOwner(ctx context.Context, s node) error {
	_, claimsErr := s.Claims(ctx)
	_, _, commandsErr := s.CommandChanges(ctx, 0)
	_, devicesErr := s.DeviceChanges(ctx, 0, func([]device.Device) {})
	return errors.Join(claimsErr, commandsErr, devicesErr)
}

// wantNews takes several turns, since the listener also wakes everyone when it connects.
func wantNews(t *testing.T, from, to node) {
	t.Helper()
	for range 3 {
		changed := to.Changed()
		_, err := from.AcceptCommand(t.Context(), blink(1))
		noError(t, err)
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Fatal("no news came")
		}
	}
}

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for tick := time.Tick(5 * time.Millisecond); !holds(); <-tick {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
