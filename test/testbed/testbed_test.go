package testbed

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/jackc/pgx/v5"
)

func TestPostgresDatabasesAreSeparateAndOutlastARestart(t *testing.T) {
	t.Parallel()
	server := Postgres(t)
	run := func(url, statement string) error {
		conn, err := pgx.Connect(t.Context(), url)
		if err != nil {
			return err
		}
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), statement)
		return err
	}
	first, second := server.NewDatabase(t), server.NewDatabase(t)
	must(t, run(first, "CREATE TABLE kept ()"))
	must(t, run(second, "CREATE TABLE kept ()"))

	server.Stop()
	if run(first, "TABLE kept") == nil {
		t.Fatal("a stopped server answered")
	}
	must(t, server.Start())
	must(t, run(first, "TABLE kept"))
}

func TestZooKeeperKeepsItsDataUntilWiped(t *testing.T) {
	t.Parallel()
	server := ZooKeeper(t)
	create := func() error {
		conn, _, err := zk.Connect([]string{server.Addr}, 30*time.Second, zk.WithLogInfo(false))
		must(t, err)
		defer conn.Close()
		_, err = conn.Create("/kept", nil, 0, zk.WorldACL(zk.PermAll))
		return err
	}
	must(t, create())

	server.Stop()
	must(t, server.Start())
	if err := create(); !errors.Is(err, zk.ErrNodeExists) {
		t.Fatalf("after a restart, creating the znode again gave %v", err)
	}
	must(t, server.Wipe())
	must(t, server.Start())
	must(t, create())
}

func TestCutLinkRefusesAndBlackHoleStaysSilent(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	link := Proxy(t, server.Listener.Addr().String())
	ask := func(wait time.Duration) error {
		conn, err := net.Dial("tcp", link.Addr)
		if err != nil {
			return err
		}
		defer conn.Close()
		must(t, conn.SetDeadline(time.Now().Add(wait)))
		if _, err := io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n"); err != nil {
			return err
		}
		_, err = conn.Read(make([]byte, 1))
		return err
	}

	link.Cut()
	// A child that another test has forked shares the listener until it execs.
	Eventually(t, "a cut link to refuse", func() bool { return errors.Is(ask(patience), syscall.ECONNREFUSED) })
	link.Restore()
	must(t, ask(patience))

	link.BlackHole()
	var timeout net.Error
	if err := ask(200 * time.Millisecond); !errors.As(err, &timeout) || !timeout.Timeout() {
		t.Errorf("a black hole gave %v, want a timeout", err)
	}
	link.Restore()
	must(t, ask(patience))
}
