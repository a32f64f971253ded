package bolt

import (
	"flag"
	"testing"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
)

var finishedCommands = flag.Int("commands", 20_000, "finished commands in BenchmarkLongHistory")

func BenchmarkLongHistory(b *testing.B) {
	storetest.BenchmarkHistory(b, *finishedCommands, func() storetest.History {
		var s *Store
		dir := b.TempDir()
		open := func() {
			var err error
			if s, err = Open(dir); err != nil {
				b.Fatal(err)
			}
		}
		shut := func() {
			if err := s.Close(); err != nil {
				b.Fatal(err)
			}
		}
		open()
		b.Cleanup(shut)
		return storetest.History{
			Store: func() store.Core { return s },
			Write: func(change func(commandtx.Tx) error) error {
				s.db.NoSync = true // until it is reopened
				return s.write(b.Context(), func(tx *commandTx) error { return change(tx) })
			},
			Reopen: func() { shut(); open() },
		}
	})
}
