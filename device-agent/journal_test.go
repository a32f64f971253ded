package agent_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	agent "github.com/kingfleet/kingfleet/device-agent"
)

func TestPowerCutAtEachStep(t *testing.T) {
	slow := params{"seconds": 5}
	for name, c := range map[string]struct {
		before       func(r *rig)
		off          time.Duration
		did, replied []string
	}{
		"queued behind a handler that is cut off": {
			before: func(r *rig) { r.send(cmd(1, "once", slow), cmd(2, "once", nil)) },
			did:    []string{"run 2"}, replied: []string{"1 failed interrupted", "2 succeeded"},
		},
		"in a repeatable handler": {
			before: func(r *rig) { r.send(cmd(1, "again", slow)) },
			did:    []string{"run 1"}, replied: []string{"1 running", "1 succeeded"},
		},
		"before the reply is acknowledged": {
			before:  func(r *rig) { r.locked(func() { r.noReplies = true }); r.send(cmd(1, "once", nil)) },
			replied: []string{"1 succeeded"},
		},
		"after the reply is acknowledged": {
			before: func(r *rig) { r.send(cmd(1, "once", nil)) },
		},
		"in Accept": {
			before: func(r *rig) { r.send(r.shed(1, time.Hour).with("accept_seconds", 5)) },
			did:    []string{"begin 1", "end 1"}, replied: []string{"1 running", "1 succeeded"},
		},
		"before the start": {
			before: func(r *rig) { r.send(r.shed(1, time.Hour).starting(r.in(time.Minute))) },
			did:    []string{"begin 1", "end 1"},
		},
		"from before the start until after the end": {
			before: func(r *rig) { r.send(r.shed(1, time.Hour).starting(r.in(time.Minute))) },
			off:    2 * time.Hour,
		},
		"in Begin": {
			before: func(r *rig) { r.send(r.shed(1, time.Hour).with("begin_seconds", 5)) },
			did:    []string{"begin 1", "end 1"},
		},
		"in force until after the end": {
			before: func(r *rig) { r.send(r.shed(1, time.Hour)) },
			off:    2 * time.Hour, did: []string{"end 1"},
		},
		"between a cancel and the release": {
			before: func(r *rig) { r.send(r.shed(1, 9*time.Hour), cancel(2, 1)) },
			off:    time.Minute, did: []string{"end 1"},
		},
		"in End": {
			before: func(r *rig) { r.send(r.shed(1, time.Minute).with("end_seconds", 5)); r.pass(time.Minute) },
			did:    []string{"end 1"},
		},
		"after End": {
			before: func(r *rig) { r.send(r.shed(1, time.Minute)); r.pass(time.Minute) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(r *rig) {
				c.before(r)
				r.take(&r.events)
				r.take(&r.replies)
				r.locked(func() { r.noReplies = false })
				r.powerCut(c.off)
				r.pass(61 * time.Minute)
				r.did(c.did...)
				r.replied(c.replied...)
			})
		})
	}
}

func TestOrderlyStopInterruptsAsAPowerCutDoes(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(cmd(1, "once", params{"seconds": 60}), cmd(2, "again", params{"seconds": 60}).emergency())
		r.stop()
		r.boot()
		r.did("run 1", "run 2", "run 2")
		r.replied("1 failed interrupted")
	})
}

func TestWaitingCommandFailsIfNewFirmwareLacksItsHandler(t *testing.T) {
	scenario(t, func(r *rig) {
		r.send(cmd(1, "once", nil).starting(r.in(time.Minute)))
		r.setUp = func(*agent.Agent) {}
		r.powerCut(time.Hour)
		r.replied(`1 failed unknown command "once": this device has no handler for it`)
	})
}

func TestJournalForgetsExpiredCommands(t *testing.T) {
	scenario(t, func(r *rig) {
		for seq := range 5 {
			c := cmd(seq, "once", nil)
			c.ExpiresAt = r.in(time.Hour)
			r.send(c)
			r.powerCut(90 * time.Minute)
		}
		r.stop()
		editJournal(r.T, r.journal, func(tx *bbolt.Tx) error {
			if n := tx.Bucket([]byte("commands")).Stats().KeyN; n != 2 {
				r.Errorf("the journal holds %d commands, want the last 2", n)
			}
			return nil
		})
		r.boot()
	})
}

func editJournal(t *testing.T, path string, edit func(*bbolt.Tx) error) {
	t.Helper()
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(db.Update(edit), db.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestUnusableJournalIsRefusedWithItsCause(t *testing.T) {
	database := func(bucket string) func(*rig, string) string {
		return func(r *rig, path string) string {
			editJournal(r.T, path, func(tx *bbolt.Tx) error {
				b, err := tx.CreateBucket([]byte(bucket))
				return errors.Join(err, b.Put([]byte("format"), []byte("2")))
			})
			return path
		}
	}
	for want, prepare := range map[string]func(r *rig, path string) string{
		"in use by another agent":    func(r *rig, _ string) string { return r.journal },
		"in a writable folder":       func(_ *rig, path string) string { return filepath.Join(path, "deeper") },
		"it has format 2":            database("agent"),
		"another program's database": database("photos"),
		"name a journal": func(r *rig, path string) string {
			r.must(os.WriteFile(path, []byte("notes"), 0o600))
			return path
		},
	} {
		scenario(t, func(r *rig) {
			path := prepare(r, filepath.Join(r.TempDir(), "other"))
			ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
			defer cancel()
			err := agent.New(agent.Config{Server: "pipe:1883", ID: "d", Key: "key", Journal: path, Dial: r.dial}).Run(ctx)
			if err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("got %v, want an error with %q", err, want)
			}
		})
	}
}
