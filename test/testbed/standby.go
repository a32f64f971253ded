package testbed

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Standby starts a server that streams from s, for the length of the test. It is not synchronous.
func (s *PostgresServer) Standby(t testing.TB) *PostgresServer {
	t.Helper()
	dir, err := os.MkdirTemp("", "kingfleet-standby-")
	must(t, err)
	standby := &PostgresServer{Addr: FreeAddr(t), bin: s.bin, dir: dir, settings: s.settings, attr: tiedToParent(syscall.SIGQUIT)}
	t.Cleanup(func() { must(t, standby.Close()) })
	must(t, dropRoot(standby.attr, dir))
	copying := standby.command("pg_basebackup", "--dbname", s.URL("postgres"), "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	if output, err := copying.CombinedOutput(); err != nil {
		t.Fatalf("pg_basebackup: %v\n%s", err, output)
	}
	must(t, standby.Start())
	return standby
}

// Promote makes a standby a primary.
func (s *PostgresServer) Promote(t testing.TB) {
	t.Helper()
	must(t, s.exec("SELECT pg_promote()"))
}

// StartAlone starts a stopped standby as a primary without promoting it, as if it were a disk's snapshot.
func (s *PostgresServer) StartAlone(t testing.TB) {
	t.Helper()
	must(t, os.Remove(filepath.Join(s.dir, "data", "standby.signal")))
	must(t, s.Start())
}
