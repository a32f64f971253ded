package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/cluster/member"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// Restore makes a data folder from a backup, and returns what it put on hold. The
// folder must be new or empty. No server can open it until it is whole and on hold.
func Restore(ctx context.Context, source io.Reader, dataDir string) (Manifest, Hold, error) {
	r, err := newReader(source)
	if err != nil {
		return Manifest{}, Hold{}, err
	}
	if err := checkEmpty(dataDir); err != nil {
		return Manifest{}, Hold{}, err
	}
	// The draft is inside the folder, which may be a mount point.
	draft := filepath.Join(dataDir, bolt.RestoreDraft)
	hold, err := fill(ctx, r, draft)
	if err != nil {
		return Manifest{}, hold, errors.Join(err, os.RemoveAll(draft))
	}
	return r.Manifest, hold, publish(draft, dataDir)
}

// HoldIfUnpacked begins the hold in a folder into which tar, and not Restore, has unpacked a backup.
func HoldIfUnpacked(ctx context.Context, core *store.Store, dataDir string) error {
	manifest := filepath.Join(dataDir, manifestName)
	if _, err := os.Stat(manifest); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := beginHold(ctx, core, time.Now()); err != nil {
		return fmt.Errorf("put the unpacked backup on hold: %w", err)
	}
	return errors.Join(os.Remove(manifest), syncDir(dataDir))
}

func checkEmpty(dataDir string) error {
	entries, err := os.ReadDir(dataDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" }) {
		return fmt.Errorf("%s is not empty, and a restore overwrites nothing; move it away, or choose another --data-dir", dataDir)
	}
	return nil
}

func fill(ctx context.Context, r *reader, draft string) (hold Hold, err error) {
	err = r.each(func(name string, content io.Reader) error {
		return cmp.Or(ctx.Err(), extract(filepath.Join(draft, filepath.FromSlash(name)), content))
	})
	if err != nil {
		return hold, err
	}
	core, err := bolt.Open(draft)
	if err != nil {
		return hold, err
	}
	hold, err = beginHold(ctx, store.New(core), time.Now())
	return hold, errors.Join(err, core.Close())
}

func extract(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close(), syncDir(filepath.Dir(path)))
}

func publish(draft, dataDir string) error {
	entries, err := os.ReadDir(draft)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(draft, entry.Name()), filepath.Join(dataDir, entry.Name())); err != nil {
			return err
		}
	}
	return errors.Join(os.Remove(draft), syncDir(dataDir))
}

// HoldIfFromDump comes before a node serves, so that no one need remember it after pg_restore.
func HoldIfFromDump(ctx context.Context, core *store.Store, db *postgres.Backend) error {
	restored, err := db.FromDump(ctx)
	if restored {
		_, err = holdDatabase(ctx, core, db)
	}
	return err
}

// HoldDatabase does for a database that was brought back from its files what a
// node does by itself for one from a dump. No node may be running on it.
func HoldDatabase(ctx context.Context, url string) (Hold, error) {
	db, err := postgres.Open(ctx, url)
	if err != nil {
		return Hold{}, err
	}
	defer db.Close()
	if peers, err := db.Peers(ctx, member.Lapse); err != nil || len(peers) > 0 {
		return Hold{}, cmp.Or(err, fmt.Errorf("a cluster is using this database; stop its nodes and wait %v", member.Lapse))
	}
	return holdDatabase(ctx, store.New(db), db)
}

func holdDatabase(ctx context.Context, core *store.Store, db *postgres.Backend) (Hold, error) {
	hold, err := beginHold(ctx, core, time.Now())
	if err != nil {
		return hold, fmt.Errorf("put the restored database on hold: %w", err)
	}
	return hold, db.Adopt(ctx)
}
