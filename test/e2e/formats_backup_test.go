package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestBackupOfTheFirstFormatRestoresWhole(t *testing.T) {
	t.Parallel()
	folder, file := filepath.Join(formatsDir, "1", "folder"), filepath.Join(t.TempDir(), "old.tar.gz")
	var backup bytes.Buffer
	compressed := gzip.NewWriter(&backup)
	archive := tar.NewWriter(compressed)
	add := func(name string, content []byte) {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := archive.Write(content)
		must(t, err)
	}
	names := filesUnder(t, folder)
	add("kingfleet-backup.json", fmt.Appendf(nil, `{"format":1,"taken_at":"2026-07-01T00:00:00Z","files":%d}`, len(names)))
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(folder, name))
		must(t, err)
		add(name, content)
	}
	must(t, archive.Close())
	must(t, compressed.Close())
	must(t, os.WriteFile(file, backup.Bytes(), 0o600))

	s := newServer(t, keepAll...)
	s.cli("restore", file, "--data-dir", s.dataDir)
	s.wantWhole("", filepath.Join(formatsDir, "1", "folder.json"))
}
