package testbed

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

const pgBouncerConfig = `[databases]
* = host=%s port=%s user=postgres
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = session
`

// PgBouncer starts a pooler in session mode before the server, for the length of the test, and returns its host:port.
func (s *PostgresServer) PgBouncer(t testing.TB) string {
	t.Helper()
	addr := FreeAddr(t)
	dir, err := os.MkdirTemp("", "kingfleet-pgbouncer-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	serverHost, serverPort, _ := net.SplitHostPort(s.Addr)
	host, port, _ := net.SplitHostPort(addr)
	must(t, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), fmt.Appendf(nil, pgBouncerConfig, serverHost, serverPort, host, port), 0o644))

	onPath, _ := exec.LookPath("pgbouncer")
	cmd := exec.Command(cmp.Or(onPath, "/usr/sbin/pgbouncer"), "pgbouncer.ini")
	cmd.Dir, cmd.SysProcAttr = dir, tiedToParent(syscall.SIGKILL)
	must(t, dropRoot(cmd.SysProcAttr, dir))
	p, err := startProcess(cmd, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	if err != nil {
		t.Fatalf("start pgbouncer (is it installed?): %v", err)
	}
	t.Cleanup(func() { p.stop(os.Kill) })
	return addr
}
