package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Save writes a backup to a file that only its owner can read, and checks it.
// An earlier backup of that name is replaced only by a whole one.
func Save(path string, source io.Reader) (Manifest, error) {
	if err := checkReplaceable(path); err != nil {
		return Manifest{}, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".kingfleet-backup-*")
	if err != nil {
		return Manifest{}, fmt.Errorf("cannot write in %s; choose a folder that exists and is yours: %w", filepath.Dir(path), err)
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	size, err := io.Copy(draft, source)
	if err == nil {
		err = draft.Sync()
	}
	if err != nil {
		return Manifest{}, fmt.Errorf("the backup stopped partway, and was not kept; check the room in %s and the server's log: %w", filepath.Dir(path), err)
	}

	r, err := newReader(io.NewSectionReader(draft, 0, size))
	if err == nil {
		err = r.each(func(string, io.Reader) error { return nil })
	}
	if err != nil {
		return Manifest{}, fmt.Errorf("what the server sent was not kept: %w", err)
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return Manifest{}, err
	}
	return r.Manifest, syncDir(filepath.Dir(path))
}

func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file; give a name such as kingfleet.tar.gz", path)
	case info.Size() == 0:
		return nil
	}
	earlier, err := os.Open(path)
	if err != nil {
		return err
	}
	defer earlier.Close()
	if _, err := newReader(earlier); err != nil {
		return fmt.Errorf("%s exists and is not an earlier backup; choose another name", path)
	}
	return nil
}

// syncDir makes the names in a folder outlast a power cut.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
