package backup

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

const (
	manifestName  = "kingfleet-backup.json"
	formatVersion = 2 // rises with that of the files, so that an older version refuses before it unpacks
)

// A Manifest describes a backup.
type Manifest struct {
	Format  int       `json:"format"`
	TakenAt time.Time `json:"taken_at"`
	Files   int       `json:"files"`
}

// A Snapshot is an open data folder at one moment.
type Snapshot struct {
	takenAt time.Time
	left    []bolt.FileCopy
}

// Take pins the folder's files while the server goes on. The caller must Close the snapshot.
func Take(core *bolt.Backend, readings *bolt.Readings) (*Snapshot, error) {
	files, err := bolt.Snapshot(core, readings)
	return &Snapshot{time.Now().UTC().Truncate(time.Second), files}, err
}

// Archive writes the backup, and lets go of each file once it is written.
func (s *Snapshot) Archive(w io.Writer) error {
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only on an unknown level
	archive := tar.NewWriter(compressed)
	add := func(name string, size int64, content io.WriterTo) error {
		err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: s.takenAt})
		if err == nil {
			_, err = content.WriteTo(archive)
		}
		return err
	}

	manifest, _ := json.Marshal(Manifest{formatVersion, s.takenAt, len(s.left)}) // always encodes
	if err := add(manifestName, int64(len(manifest)), bytes.NewReader(manifest)); err != nil {
		return err
	}
	for len(s.left) > 0 {
		file := s.left[0]
		s.left = s.left[1:]
		if err := errors.Join(add(file.Name, file.Size, file), file.Close()); err != nil {
			return fmt.Errorf("copy %s: %w", file.Name, err)
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// Close lets go of the files that were not written.
func (s *Snapshot) Close() {
	for _, file := range s.left {
		_ = file.Close() // it was only read
	}
	s.left = nil
}

var errNotBackup = errors.New("it is not a Kingfleet backup; give a file that kingfleet backup wrote")

func damaged(cause error) error {
	return fmt.Errorf("the backup is damaged or cut short (%w); take or use another", cause)
}

// A reader reads a backup's files in turn, and blames the backup for any failure.
type reader struct {
	Manifest
	compressed *gzip.Reader
	archive    *tar.Reader
}

func newReader(source io.Reader) (*reader, error) {
	compressed, err := gzip.NewReader(source)
	if err != nil {
		return nil, errNotBackup
	}
	r := &reader{compressed: compressed, archive: tar.NewReader(compressed)}
	header, err := r.archive.Next()
	switch {
	case err != nil || header.Name != manifestName || json.NewDecoder(io.LimitReader(r.archive, 1<<16)).Decode(&r.Manifest) != nil:
		return nil, errNotBackup
	case r.Format > formatVersion:
		return nil, fmt.Errorf("it has format %d and this kingfleet reads up to %d; use the newer version that wrote it", r.Format, formatVersion)
	}
	return r, nil
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.archive.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

// each passes every file to take. The backup is whole only if it returns nil.
func (r *reader) each(take func(name string, content io.Reader) error) error {
	for range r.Files {
		header, err := r.archive.Next()
		if err != nil {
			return damaged(err)
		}
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name) {
			return damaged(fmt.Errorf("%.80q is no file of a data folder", header.Name))
		}
		if err := take(header.Name, r); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, r.compressed); err != nil { // the checksum is at the very end
		return damaged(err)
	}
	return nil
}
