package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// limited is the server's command under a limit, as the shell's ulimit takes it.
func (s *server) limited(limit string) []string {
	return slices.Concat([]string{"sh", "-c", "ulimit " + limit + ` && exec "$@"`, "sh"}, s.command)
}

func TestFullDiskNamesTheFixAndLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(1)
	sent := s.send(pingOne, "ac-0")
	d := s.connect("ac-0", v5)
	d.report(`{"n":1}`)

	s.limitFiles(0)
	must(t, d.post(d.topic("telemetry"), `{"n":2}`))
	s.awaitOutput(t, "the disk is full; free some space for "+filepath.Join(s.dataDir, "readings"))
	testbed.Eventually(t, "the lag to show", func() bool { return s.metrics()[`kingfleet_commit_lag_seconds{lane="readings"}`] > 0.1 })
	_, err := api.Post[api.Command](t.Context(), s.api, api.Path("/commands", sent.ID, "cancel"), nil)
	wantText(t, fmt.Sprint(err), "the server's disk is full; free some space")
	s.kill()
	waiting := launch(t, nil, "sh", s.limited("-f 0")[1:]...)
	waiting.awaitOutput(t, "the disk is full; free some space for "+s.dataDir)
	waiting.kill()

	s.start()
	s.wantCounts(sent.ID, command.Counts{command.Queued: 1})
	if stored := s.readings("ac-0"); len(stored) != 1 {
		t.Errorf("stored %v, want the one that was acknowledged", stored)
	}
}

func TestDataFolderThatCannotBeUsedNamesTheFix(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(50)
	second := newServer(t, "--data-dir", s.dataDir)
	wantFailure(t, nil, second.command, "in use by another kingfleet; stop it or choose another --data-dir")
	s.terminate(t)

	file := filepath.Join(s.dataDir, "fleet.db")
	whole, err := os.ReadFile(file)
	must(t, err)
	page := os.Getpagesize()
	for name, content := range map[string][]byte{
		"emptied":            {},
		"overwritten":        bytes.Repeat([]byte("id,key\n"), page),
		"cut to one page":    whole[:page],
		"cut to five pages":  whole[:5*page],
		"zeroed in its body": append(slices.Clone(whole[:2*page]), make([]byte, len(whole)-2*page)...),
	} {
		t.Run(name, func(t *testing.T) {
			must(t, os.WriteFile(file, content, 0o600))
			wantFailure(t, nil, s.command, file, "restore", "from a backup")
			if after, _ := os.ReadFile(file); !bytes.Equal(after, content) {
				t.Error("the server changed the file")
			}
		})
	}

	must(t, os.WriteFile(file, whole, 0o600))
	db, err := bbolt.Open(file, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("meta")).Put([]byte("format"), binary.BigEndian.AppendUint64(nil, 99))
	}))
	must(t, db.Close())
	wantFailure(t, nil, s.command, "format 99", "run the newer version that wrote it")
}

func TestDatabaseOfANewerVersionNamesTheFix(t *testing.T) {
	t.Parallel()
	url := testbed.Postgres(t).NewDatabase(t)
	s := startServer(t, "--postgres", url)
	s.terminate(t)
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `INSERT INTO core_schema_versions (version_id, is_applied) VALUES (99, true)`)
	must(t, err)
	wantFailure(t, nil, s.command, "core schema 99", "run the newer version that wrote it")
}

func TestTakenPortNamesItsFlag(t *testing.T) {
	t.Parallel()
	other, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer other.Close()
	for _, flag := range []string{"--http", "--mqtt"} {
		wantFailure(t, nil, newServer(t, flag, other.Addr().String()).command,
			fmt.Sprintf("%s is taken by another program; stop it or choose another %s", other.Addr(), flag))
	}
}

func TestLowOpenFileLimitNamesTheFix(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	wantFailure(t, nil, s.limited("-n 64"), "the open-file limit is 64", "ulimit -n", "LimitNOFILE")

	const limit = 150
	s.command = s.limited(fmt.Sprint("-n ", limit))
	s.start()
	ids := s.enroll(limit)
	s.awaitOutput(t, "the open-file limit is too low")
	d := s.connect(ids[0], v5)
	d.report(`{"n":1}`)

	var crowd []net.Conn
	for range limit {
		socket, err := net.Dial("tcp", s.mqtt)
		must(t, err)
		crowd = append(crowd, socket)
	}
	s.awaitOutput(t, "if files have run out, raise ulimit -n")
	d.report(`{"n":2}`)
	for _, socket := range crowd {
		socket.Close()
	}
	s.connect(ids[1], v5)
	if stored := s.readings(ids[0]); len(stored) != 2 {
		t.Errorf("stored %v, want both readings", stored)
	}
}
