package bolt

import (
	"fmt"
	"os"
	"path/filepath"
)

const (
	coreFile     = "fleet.db"
	presenceFile = "presence.db"

	// RestoreDraft is in a data folder for as long as a restore is unfinished.
	RestoreDraft = "unfinished-restore"
)

// prepareFolder creates a data folder, and refuses one that would wrongly start as a new fleet.
func prepareFolder(dataDir string) error {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return fmt.Errorf("cannot create the data folder; choose another --data-dir: %w", err)
	}
	has := func(name string) bool {
		info, err := os.Stat(filepath.Join(dataDir, name))
		return err == nil && (info.IsDir() || info.Size() > 0)
	}
	switch {
	case has(RestoreDraft):
		return fmt.Errorf("a restore into %s has not finished; wait for it, or empty the folder and restore again", dataDir)
	case has(presenceFile) && !has(coreFile):
		return fmt.Errorf("%s is missing or empty, though the folder has been in use; restore from a backup, or empty the folder to start afresh",
			filepath.Join(dataDir, coreFile))
	}
	return nil
}
