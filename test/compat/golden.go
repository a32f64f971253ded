package compat

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "write additions to the golden files")

// Check fails the test if the interface that present describes breaks a promise of the
// golden file. If it breaks none and the test runs with -record, present becomes that file.
func Check(t testing.TB, golden string, present []byte, read func([]byte) (Surface, error)) {
	t.Helper()
	if err := compare(golden, present, read); err != nil && (!*record || !errors.Is(err, fs.ErrNotExist)) {
		t.Fatal(err)
	}
	if *record {
		if err := os.WriteFile(golden, present, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func compare(golden string, present []byte, read func([]byte) (Surface, error)) error {
	recorded, err := os.ReadFile(golden)
	if err != nil {
		return err
	}
	released, releasedErr := read(recorded)
	surface, err := read(present)
	if err := errors.Join(releasedErr, err); err != nil {
		return err
	}
	if breaks := surface.breaks(released); len(breaks) > 0 {
		return errors.New("this breaks what " + golden + " promises:\n\t" + strings.Join(breaks, "\n\t") +
			"\nKeep the old form beside the new. To break it on purpose, delete that file and run `make golden`.")
	}
	return nil
}
