package bolt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/store/table"
)

// An Item is one place in a data folder that can have data.
type Item struct {
	// Name is a file and a bucket, as in "readings/unit-0.db:days". The meta
	// bucket is listed key by key, as in "fleet.db:meta/exempt".
	Name  string
	Empty bool
}

// Inventory lists what a data folder has, whether or not this version knows it. The folder must not be open.
func Inventory(dataDir string) (items []Item, err error) {
	if _, err := os.Stat(filepath.Join(dataDir, coreFile)); err != nil {
		return nil, fmt.Errorf("%s is no data folder; give the --data-dir that kingfleet serve had: %w", dataDir, err)
	}
	for _, pattern := range []string{"*.db", "*/*.db"} {
		files, _ := fs.Glob(os.DirFS(dataDir), pattern) // fails only on a malformed pattern
		for _, file := range files {
			db, err := openGuarded(filepath.Join(dataDir, file))
			if err != nil {
				return nil, err
			}
			found, err := look(db.View, func(tx *bbolt.Tx) []Item { return itemsIn(file, tx) })
			items = append(items, found...)
			if err := errors.Join(err, db.Close()); err != nil {
				return nil, err
			}
		}
	}
	return items, nil
}

func itemsIn(file string, tx *bbolt.Tx) (items []Item) {
	for name := range ascending(tx.Cursor().Bucket(), nil) {
		if bucket := tx.Bucket(name); string(name) != string(metaBucket) {
			first, _ := bucket.Cursor().First()
			items = append(items, Item{Name: file + ":" + string(name), Empty: first == nil && bucket.Sequence() == 0})
		}
	}
	for key := range ascending(tx.Bucket(metaBucket), nil) {
		if string(key) != string(formatKey) {
			items = append(items, Item{Name: file + ":meta/" + string(key)})
		}
	}
	return items
}

// ItemsOf names the Items in which a table is kept.
func ItemsOf(t *table.Layout) (names []string) {
	if len(t.Key) == 0 {
		return []string{fileOf(t) + ":meta/" + t.Name}
	}
	for _, bucket := range bucketsOf(t) {
		names = append(names, fileOf(t)+":"+bucket)
	}
	return names
}
