package testbed

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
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

	cmd := daemon(dir, "pgbouncer", "pgbouncer.ini")
	must(t, dropRoot(cmd.SysProcAttr, dir))
	serve(t, cmd, addr)
	return addr
}
