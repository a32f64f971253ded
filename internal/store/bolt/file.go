package bolt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// formatVersion is the layout of every file in a data folder. Raise it only with a migration.
const formatVersion = 2

const (
	leastFileSize = 4 * 4096 // the pages of an empty bbolt file
	cutShort      = "its end is missing"
)

var (
	metaBucket = []byte("meta")
	formatKey  = []byte("format")
)

// openFile opens or creates one database file with the given buckets.
func openFile(path string, buckets ...[]byte) (*bbolt.DB, error) {
	size := int64(0)
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if 0 < size && size < leastFileSize {
		return nil, damaged(path, cutShort)
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout:         time.Second,
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: mapSize(path, size),
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("data folder %s is in use by another kingfleet; stop it or choose another --data-dir", filepath.Dir(path))
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch):
		return nil, damaged(path, err)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; run kingfleet as the owner of the data folder, or give it to this user with chown -R", err)
	case err != nil:
		return nil, fmt.Errorf("open %s: %w", path, explainFull(path, err))
	}

	current := false
	err = db.View(func(tx *bbolt.Tx) error {
		if 0 < size && size < tx.Size() {
			return damaged(path, cutShort)
		}
		format := formatOf(tx)
		if format > formatVersion {
			return fmt.Errorf("it has format %d and this kingfleet reads up to %d; run the newer version that wrote it", format, formatVersion)
		}
		current = format == formatVersion && !slices.ContainsFunc(buckets, func(name []byte) bool { return tx.Bucket(name) == nil })
		return nil
	})
	if err == nil && !current { // or else it opens even on a full disk
		err = db.Update(func(tx *bbolt.Tx) error { return upgrade(tx, buckets) })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, explainFull(path, err)), db.Close())
	}
	return db, nil
}

// mapSize leaves room to spare, since growing the map waits for every reader, such as
// a backup, and commands must not. It costs only address space.
func mapSize(path string, size int64) int {
	spare := int64(1 << 30)
	if filepath.Base(path) == coreFile {
		spare = 32 << 30
	}
	return int(min(size+spare, math.MaxInt/2))
}

// formatOf returns 0 for a new file.
func formatOf(tx *bbolt.Tx) uint64 {
	if meta := tx.Bucket(metaBucket); meta != nil && meta.Get(formatKey) != nil {
		return binary.BigEndian.Uint64(meta.Get(formatKey))
	}
	return 0
}

func upgrade(tx *bbolt.Tx, buckets [][]byte) error {
	for _, name := range append([][]byte{metaBucket}, buckets...) {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	// From here on an older version must refuse the file, as it would misread what this one adds.
	return tx.Bucket(metaBucket).Put(formatKey, key64(formatVersion))
}
