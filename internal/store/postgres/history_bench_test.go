package postgres

import (
	"flag"
	"testing"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
	"github.com/kingfleet/kingfleet/internal/testbed"
)

var finishedCommands = flag.Int("commands", 20_000, "finished commands in BenchmarkLongHistory")

func BenchmarkLongHistory(b *testing.B) {
	server := testbed.Postgres(b)
	storetest.BenchmarkHistory(b, *finishedCommands, func() storetest.History {
		url := server.NewDatabase(b)
		s := openCore(b, url)
		return storetest.History{
			Store: func() store.Core { return s },
			Write: func(change func(commandtx.Tx) error) error {
				return s.write(b.Context(), func(tx *commandTx) error { return change(tx) })
			},
			Reopen: func() {
				noError(b, s.Close())
				s = openCore(b, url)
			},
		}
	})
}
