package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// wantFailure runs the program, and requires exit status 1 and a message with these parts.
func wantFailure(t *testing.T, env []string, command []string, parts ...string) {
	t.Helper()
	p := launch(t, env, command[0], command[1:]...)
	if status := p.awaitExit(t); status != 1 {
		t.Fatalf("exit status %d, want 1", status)
	}
	wantText(t, p.output.String(), parts...)
}

func (s *server) clientEnvironment() []string {
	return []string{"KINGFLEET_URL=" + s.api.URL, "KINGFLEET_TOKEN=" + s.api.Token}
}

func (s *server) backUp() (file string) {
	s.t.Helper()
	file = filepath.Join(s.t.TempDir(), "fleet.tar.gz")
	s.cli("backup", file)
	return file
}

func startRestored(t *testing.T, file string) *server {
	t.Helper()
	s := newServer(t)
	s.cli("restore", file, "--data-dir", s.dataDir)
	s.start()
	return s
}

// testHold has backUp copy a busy server, which then lives on and dies, and looks at what restore brings back.
func testHold(t *testing.T, old *server, backUp func(), restore func() *server) {
	const shed = `{"name":"shed","params":{"target_c":27},"ends_at":%q,"target":{"device":"ac-0"}}`
	stamp := func(d time.Duration) string { return time.Now().Add(d).Format(time.RFC3339Nano) }
	old.enroll(2)
	old.connect("ac-1", v5).report(`{"power_kw":3}`)
	wanted, unwanted := old.send(shed, stamp(time.Hour)), old.send(shed, stamp(time.Hour))
	lasting := old.send(pingOne, "ac-0")
	j := old.addJob(`{"name":"tick","cron":"* * * * * ?","command":{"name":"blink","target":{"device":"ac-1"}}}`)
	event, err := api.Call[api.Event](t.Context(), old.api, http.MethodPost, "/events", map[string]any{
		"name": "peak", "target": api.Target{Device: new("ac-1")}, "starts_at": stamp(3 * time.Hour), "ends_at": stamp(4 * time.Hour), "reduce_kw": 1,
	})
	must(t, err)
	fleeting := old.send(`{"name":"ping","ttl":"2s","target":{"device":"ac-0"}}`)
	backUp()
	forgotten := old.send(pingOne, "ac-0")
	old.kill()
	time.Sleep(time.Until(fleeting.ExpiresAt))

	s := restore()
	s.awaitOutput(t, "kingfleet hold show")
	if stored := s.readings("ac-1"); len(stored) != 1 {
		t.Errorf("the readings are %v, want the one", stored)
	}
	d := s.listen("ac-0", v311)
	marker := s.send(pingOne, "ac-0")
	if marker.Seq <= forgotten.Seq {
		t.Errorf("a new command has seq %d, though devices may have seen %d", marker.Seq, forgotten.Seq)
	}
	wantNext := func(id string) {
		t.Helper()
		if got := d.obey(); got.ID != id {
			t.Fatalf("the device got %s %s, want %s", got.Name, got.ID, id)
		}
	}
	wantNext(lasting.ID)
	wantNext(marker.ID)
	s.awaitCounts(fleeting.ID, command.Counts{command.Expired: 1})
	s.wantCounts(wanted.ID, command.Counts{command.Held: 1})

	s.kill()
	s.start()
	wantText(t, s.cli("hold", "show"), "2 commands, 1 event and all jobs", wanted.ID, unwanted.ID, event.ID)
	d = s.listen("ac-0", v311)
	runs := len(s.runsOf(j, job.RunSucceeded))
	s.cli("commands", "cancel", unwanted.ID)
	if got := d.obey(); got.Name != command.Cancel {
		t.Fatalf("the device got %s, want the cancel", got.Name)
	}
	s.cli("hold", "release", wanted.ID)
	wantNext(wanted.ID)
	if now := len(s.runsOf(j, job.RunSucceeded)); now != runs {
		t.Errorf("the job ran %d times while it was on hold", now-runs)
	}

	wantText(t, s.cli("hold", "release", "--all"), "0 commands, 1 event and all jobs")
	s.awaitRuns(j, job.RunSucceeded, runs+1)
	s.kill()
	s.start()
	wantText(t, s.cli("hold", "show"), "0 commands, 0 events and no jobs")
}

func TestRestoredServerHoldsWhatMayHaveBeenCanceled(t *testing.T) {
	t.Parallel()
	old, file := startServer(t), ""
	testHold(t, old, func() { file = old.backUp() }, func() *server { return startRestored(t, file) })
}

func TestBackupThatTarUnpackedIsHeldToo(t *testing.T) {
	t.Parallel()
	old, file := startServer(t), ""
	testHold(t, old, func() { file = old.backUp() }, func() *server {
		s := newServer(t)
		must(t, exec.CommandContext(t.Context(), "tar", "-xzf", file, "-C", s.dataDir).Run())
		s.start()
		return s
	})
}

func TestDatabaseFromADumpHoldsWhatMayHaveBeenCanceled(t *testing.T) {
	t.Parallel()
	postgres, file := testbed.Postgres(t), filepath.Join(t.TempDir(), "fleet.dump")
	url := postgres.NewDatabase(t)
	old := startServer(t, "--postgres", url)
	wantFailure(t, old.clientEnvironment(), []string{program, "backup", file}, "pg_dump")

	var restored *server
	testHold(t, old, func() { followManual(t, "pg_dump", url, file) }, func() *server {
		url = postgres.NewDatabase(t)
		followManual(t, "pg_restore", url, file)
		restored = startServer(t, "--postgres", url)
		return restored
	})

	restored.kill() // and as if recovered from its files:
	wantText(t, restored.cli("restore", "--postgres", url), "1 command, 1 event and all jobs")
}

func filesUnder(t *testing.T, dir string) (names []string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestBackupUnderLoadHasEveryFileAndAllThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	old := startServer(t, "--scale-unit-size", "1")
	ids := old.enroll(2)
	must(t, os.WriteFile(filepath.Join(old.dataDir, "notes.txt"), []byte("kept"), 0o600))
	const acknowledged = 20
	for _, id := range ids {
		d := old.connect(id, v5)
		for n := range acknowledged {
			d.report(fmt.Sprintf(`{"n":%d}`, n))
		}
		go func() {
			for n, err := acknowledged, error(nil); err == nil; n++ {
				_, err = d.publish(d.topic("telemetry"), fmt.Sprintf(`{"n":%d}`, n))
			}
		}()
	}
	want := filesUnder(t, old.dataDir)
	file := old.backUp()
	old.cli("backup", file) // an earlier backup is replaced
	wantText(t, old.cli("audit"), "GET /backup")
	old.kill()

	s := startRestored(t, file)
	got := filesUnder(t, s.dataDir)
	if missing := slices.DeleteFunc(want, func(name string) bool { return slices.Contains(got, name) }); len(missing) > 0 {
		t.Errorf("the restored folder lacks %v", missing)
	}
	for _, id := range ids {
		if stored := s.readings(id); len(stored) < acknowledged {
			t.Errorf("%s has %d readings, want at least %d", id, len(stored), acknowledged)
		}
	}
}

func TestBackupAndRestoreDestroyNothing(t *testing.T) {
	t.Parallel()
	s, dir := startServer(t), t.TempDir()
	file := s.backUp()
	whole, err := os.ReadFile(file)
	must(t, err)
	wantFailure(t, nil, []string{program, "restore", file, "--data-dir", s.dataDir}, "is not empty", "another --data-dir")
	wantFailure(t, s.clientEnvironment(), []string{program, "backup", filepath.Join(s.dataDir, "fleet.db")}, "not an earlier backup")

	flipped := slices.Clone(whole)
	flipped[len(flipped)-6] ^= 1 // in the checksum
	for content, want := range map[string]string{
		"id,key\n":                   "not a Kingfleet backup",
		string(whole[:len(whole)-1]): "damaged or cut short",
		string(flipped):              "damaged or cut short",
	} {
		must(t, os.WriteFile(file, []byte(content), 0o600))
		wantFailure(t, nil, []string{program, "restore", file, "--data-dir", dir}, want)
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Fatalf("a failed restore left %v", left)
		}
	}
}
