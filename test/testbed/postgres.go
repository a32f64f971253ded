package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// A PostgresServer trusts every connection from loopback. It never syncs to disk, so its data
// outlasts a restart but not a power cut.
type PostgresServer struct {
	Addr string // host:port, kept across restarts

	bin, dir  string
	attr      *syscall.SysProcAttr
	settings  []string
	process   *process
	databases atomic.Int32
}

// Postgres starts a server for the length of the test.
func Postgres(t testing.TB) *PostgresServer {
	t.Helper()
	s, err := LaunchPostgres(FreeAddr(t))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// LaunchPostgres starts a server on addr, in a temporary folder. The caller must Close it.
// Settings such as "--fsync=on" win over the defaults.
func LaunchPostgres(addr string, settings ...string) (*PostgresServer, error) {
	bin, err := postgresPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kingfleet-postgres-")
	if err != nil {
		return nil, err
	}
	// SIGQUIT is PostgreSQL's immediate shutdown, which also ends its children.
	s := &PostgresServer{Addr: addr, bin: bin, dir: dir, settings: settings, attr: tiedToParent(syscall.SIGQUIT)}
	if err := s.initialize(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func postgresPrograms() (dir string, err error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		return "", fmt.Errorf("install postgresql, or put its programs on PATH: %w", err)
	}
	return filepath.Dir(initdb), nil
}

func (s *PostgresServer) initialize() error {
	if err := dropRoot(s.attr, s.dir); err != nil { // PostgreSQL refuses to run as root
		return err
	}
	initdb := s.command("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return s.Start()
}

func (s *PostgresServer) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), append([]string{"-D", "data"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.attr
	return cmd
}

// Start brings a stopped server back, and returns once it answers queries.
func (s *PostgresServer) Start() error {
	host, port, err := net.SplitHostPort(s.Addr)
	if err != nil {
		return err
	}
	cmd := s.command("postgres", "-h", host, "-p", port,
		"--unix_socket_directories=", "--fsync=off", "--full_page_writes=off", "--max_connections=300")
	cmd.Args = append(cmd.Args, s.settings...)
	s.process, err = startProcess(cmd, func() bool { return s.exec("SELECT 1") == nil })
	return err
}

// Stop disconnects the clients and shuts the server down, keeping its data.
func (s *PostgresServer) Stop() { s.process.stop(os.Interrupt) }

// Close ends the server and deletes its data.
func (s *PostgresServer) Close() error {
	s.process.stop(syscall.SIGQUIT)
	return os.RemoveAll(s.dir)
}

// URL returns the connection URL of a database on this server. One named postgres always exists.
func (s *PostgresServer) URL(database string) string {
	return fmt.Sprintf("postgres://postgres@%s/%s?sslmode=disable", s.Addr, database)
}

// NewDatabase creates an empty database and returns its URL. Parallel tests may share a server.
func (s *PostgresServer) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test_%d", s.databases.Add(1))
	must(t, s.exec("CREATE DATABASE "+name))
	return s.URL(name)
}

func (s *PostgresServer) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
