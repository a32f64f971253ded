package backup

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
)

func TestArchiveHasEveryFieldOfEveryRecord(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func(dir string) (*bolt.Backend, *bolt.Readings) {
		core, err := bolt.Open(dir)
		ok(err)
		readings, err := bolt.OpenReadings(dir)
		ok(err)
		t.Cleanup(func() { ok(errors.Join(core.Close(), readings.Close())) })
		return core, readings
	}
	core, readings := open(t.TempDir())
	storetest.EveryField(t, storetest.Stores{Core: store.New(core), Telemetry: readings}, func() storetest.Stores {
		snapshot, err := Take(core, readings)
		ok(err)
		defer snapshot.Close()
		var archive bytes.Buffer
		ok(snapshot.Archive(&archive))
		r, err := newReader(&archive)
		ok(err)
		dir := t.TempDir()
		ok(r.each(func(name string, content io.Reader) error { return extract(filepath.Join(dir, name), content) }))
		copiedCore, copiedReadings := open(dir)
		return storetest.Stores{Core: store.New(copiedCore), Telemetry: copiedReadings}
	})
}
