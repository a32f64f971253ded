package testbed

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// A tick of 500 ms allows sessions as short as one second.
const zooKeeperConfig = `tickTime=500
maxSessionTimeout=60000
dataDir=./data
clientPortAddress=%s
clientPort=%s
maxClientCnxns=0
forceSync=no
preAllocSize=1024
admin.enableServer=false
`

// A ZooKeeperServer is a standalone ZooKeeper.
type ZooKeeperServer struct {
	Addr string // host:port, kept across restarts

	jar, dir string
	process  *process
}

// ZooKeeper starts a server for the length of the test.
func ZooKeeper(t testing.TB) *ZooKeeperServer {
	t.Helper()
	s, err := LaunchZooKeeper(FreeAddr(t))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// LaunchZooKeeper starts a server on addr, in a temporary folder. The caller must Close it.
func LaunchZooKeeper(addr string) (*ZooKeeperServer, error) {
	jar := cmp.Or(os.Getenv("ZOOKEEPER_JAR"), "/usr/share/java/zookeeper.jar")
	if _, err := os.Stat(jar); err != nil {
		return nil, fmt.Errorf("install zookeeper, or set ZOOKEEPER_JAR to its jar: %w", err)
	}
	dir, err := os.MkdirTemp("", "kingfleet-zookeeper-")
	if err != nil {
		return nil, err
	}
	s := &ZooKeeperServer{Addr: addr, jar: jar, dir: dir}
	if err := s.Start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Start brings a stopped server back, and returns once it serves clients.
func (s *ZooKeeperServer) Start() error {
	host, port, err := net.SplitHostPort(s.Addr)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.dir, "zoo.cfg"), fmt.Appendf(nil, zooKeeperConfig, host, port), 0o600); err != nil {
		return err
	}
	cmd := exec.Command("java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Dzookeeper.jmx.log4j.disable=true", "-cp", s.jar, "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg")
	cmd.Dir, cmd.SysProcAttr = s.dir, tiedToParent(syscall.SIGKILL)
	s.process, err = startProcess(cmd, s.serving)
	return err
}

// serving asks for the server's status, since the port opens before the data is loaded.
func (s *ZooKeeperServer) serving() bool {
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return false
	}
	defer conn.Close()
	// A failure in any of these steps shows as an answer without the mode.
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, "srvr")
	status, _ := io.ReadAll(conn)
	return bytes.Contains(status, []byte("Mode: standalone"))
}

// Stop kills the server. Its data stays, sessions included.
func (s *ZooKeeperServer) Stop() { s.process.stop(os.Kill) }

// Wipe stops the server and deletes its data, so that Start brings back an empty one.
func (s *ZooKeeperServer) Wipe() error {
	s.Stop()
	return os.RemoveAll(filepath.Join(s.dir, "data"))
}

// Close ends the server and deletes its folder.
func (s *ZooKeeperServer) Close() error {
	s.Stop()
	return os.RemoveAll(s.dir)
}
