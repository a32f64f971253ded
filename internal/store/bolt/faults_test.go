package bolt

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

func TestBugIsNotBlamedOnTheFile(t *testing.T) {
	core, err := openGuarded(filepath.Join(t.TempDir(), coreFile))
	if err != nil {
		t.Fatal(err)
	}
	defer core.Close()
	lazy := &lazyFile{path: filepath.Join(t.TempDir(), "unit-0.db")}
	defer lazy.close()

	for _, transact := range []func(func(*bbolt.Tx) error) error{core.Update, core.View, lazy.update, lazy.view} {
		for name, bug := range map[string]func(*bbolt.Tx) error{
			"a call of panic": func(*bbolt.Tx) error { panic("oops") },
			"a short slice":   func(*bbolt.Tx) error { return errors.New(string(key64(last64(nil)))) },
			"no such bucket":  func(tx *bbolt.Tx) error { return tx.Bucket([]byte("none")).Put(formatKey, nil) },
			"a callback": func(tx *bbolt.Tx) error {
				return tx.Bucket(metaBucket).ForEach(func(_, _ []byte) error { panic("oops") })
			},
		} {
			if err := transact(bug); err == nil || errors.Is(err, errDamaged) || !strings.Contains(err.Error(), "faults_test.go") {
				t.Errorf("%s gave %v, want a bug with its stack", name, err)
			}
			if err := transact(func(*bbolt.Tx) error { return nil }); err != nil {
				t.Errorf("after %s: %v", name, err)
			}
		}
	}
}

func TestDamageInUseIsBlamedOnTheFile(t *testing.T) {
	twoPages := int64(2 * os.Getpagesize())
	for name, sizes := range map[string][]int64{"cut": {twoPages}, "zeroed": {twoPages, 1 << 20}} {
		lazy := &lazyFile{path: filepath.Join(t.TempDir(), "unit-0.db")}
		read := func(tx *bbolt.Tx) error { formatOf(tx); return nil }
		err := lazy.view(read)
		for _, size := range sizes {
			err = errors.Join(err, os.Truncate(lazy.path, size))
		}
		if err != nil {
			t.Fatal(err)
		}
		if err := lazy.view(read); !errors.Is(err, errDamaged) {
			t.Errorf("a file that was %s gave %v", name, err)
		}
	}
}
