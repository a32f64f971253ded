package zksession_test

import (
	"context"
	"errors"
	"log/slog"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kingfleet/kingfleet/internal/cluster/zksession"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestBadSettingsAreRefusedWithTheFix(t *testing.T) {
	for _, c := range []struct {
		config zksession.Config
		want   string
	}{
		{zksession.Config{}, "not a host and port"},
		{zksession.Config{Servers: "a:2181,,b:2181"}, "not a host and port"},
		{zksession.Config{Servers: "a:99999"}, "not a host and port"},
		{zksession.Config{Servers: "zk://a:2181"}, "write host:port,host:port"},
		{zksession.Config{Servers: "a:2181/east,b:2181/east"}, "write host:port,host:port"},
		{zksession.Config{Servers: "a:2181/east/.."}, "write host:port,host:port"},
		{zksession.Config{Servers: "a", Auth: "secret"}, "user:password"},
		{zksession.Config{Servers: "a", SessionTimeout: 6}, "use 1s to 1h"},
	} {
		if _, err := zksession.New(c.config); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gave %v, want an error with %q", c.config, err, c.want)
		}
	}
}

func TestDeadAndSilentServersArePassedOverAndNothingLeaks(t *testing.T) {
	server := testbed.ZooKeeper(t)
	silent := testbed.Proxy(t, server.Addr)
	silent.BlackHole()

	client, err := zksession.New(zksession.Config{
		Servers:        testbed.FreeAddr(t) + ", " + silent.Addr + ", " + server.Addr + "/east/",
		SessionTimeout: 2 * time.Second,
		Logger:         slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()

	// Reaching the one good server twice takes a trip past both others.
	sessions, done := map[int64]bool{}, errors.New("done")
	err = client.Run(ctx, func(_ context.Context, s *zksession.Session) error {
		if got := s.Path("ring"); got != "/east/king/ring" {
			t.Errorf("the path is %s", got)
		}
		if sessions[s.SessionID()] = true; len(sessions) < 2 {
			return zk.ErrUnknown
		}
		return zksession.Fatal(done)
	})
	if !errors.Is(err, done) {
		t.Errorf("Run gave %v after %d sessions", err, len(sessions))
	}
	testbed.Eventually(t, "the library's goroutines to end", func() bool {
		// Only these are looked for, since the proxy leaves goroutines of its own.
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
		return !strings.Contains(stacks.String(), "go-zookeeper/zk.") && !strings.Contains(stacks.String(), "/zksession.")
	})
}
