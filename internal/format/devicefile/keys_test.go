package devicefile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKeysFileIsPrivateAndNeverLosesEarlierKeys(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.csv")
	must(t, os.WriteFile(path, []byte("id,key\n000123,first\nac-2,old"), 0o644))
	for _, keys := range [][]Key{{{"ac-3", "=third"}, {"ac-2", "enrolled again"}}, nil} {
		file, err := OpenKeysFile(path)
		must(t, err)
		must(t, file.Add(keys))
		must(t, file.Close())
	}
	info, err := os.Stat(path)
	must(t, err)
	equal(t, info.Mode(), fs.FileMode(0o600))
	saved, err := os.ReadFile(path)
	must(t, err)
	keys, err := ReadKeys(source(string(saved)))
	must(t, err)
	equal(t, keys, []Key{{"000123", "first"}, {"ac-2", "enrolled again"}, {"ac-3", "=third"}})
}

func TestPathThatCannotKeepKeysIsRefusedAtOnce(t *testing.T) {
	dir := t.TempDir()
	other := filepath.Join(dir, "devices.csv")
	must(t, os.WriteFile(other, []byte("id,feeder\n"), 0o644))
	for _, path := range []string{dir, filepath.Join(dir, "missing", "keys.csv"), other} {
		if _, err := OpenKeysFile(path); err == nil || !strings.Contains(err.Error(), "choose another --keys-out") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	kept, err := os.ReadFile(other)
	must(t, err)
	equal(t, string(kept), "id,feeder\n")
}

func TestImportThatMadeNoKeysLeavesNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.csv")
	file, err := OpenKeysFile(path)
	must(t, err)
	must(t, file.Close())
	_, err = os.Stat(path)
	equal(t, os.IsNotExist(err), true)
}

func TestWrittenKeysReadBack(t *testing.T) {
	want := []Key{{"1E5", `a,"b"`}}
	var saved strings.Builder
	must(t, WriteKeys(&saved, want))
	got, err := ReadKeys(source(saved.String()))
	must(t, err)
	equal(t, got, want)
}

func TestFileWithoutKeysIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"id,feeder\nac-1,f1": "row 1: no column is named key",
		"id,key\nac-1,":      "row 2: key is empty",
		"id,key\n":           "there is no key",
	} {
		if _, err := ReadKeys(source(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
