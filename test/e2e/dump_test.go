package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/test/testbed"
)

// followManual runs the manual's one command line for a program, on a database and a file.
func followManual(t *testing.T, program, url, file string, more ...string) {
	t.Helper()
	manual, err := os.ReadFile("../../docs/postgres.md")
	must(t, err)
	line := string(regexp.MustCompile(`(?m)^` + program + ` .*`).Find(manual))
	args := strings.Fields(strings.NewReplacer(`"$KINGFLEET_POSTGRES"`, url, "kingfleet.dump", file).Replace(line))
	p := launch(t, nil, program, append(more, args[1:]...)...)
	if status := p.awaitExit(t); status != 0 {
		t.Fatalf("%s: exit status %d", program, status)
	}
}

func TestManualRestoresMorePartitionsThanATransactionCanLock(t *testing.T) {
	t.Parallel()
	const count = 700 // with these few locks, that fails as 3,600 do with the default
	postgres, err := testbed.LaunchPostgres(testbed.FreeAddr(t), "--max_connections=40", "--max_locks_per_transaction=10")
	must(t, err)
	t.Cleanup(func() { must(t, postgres.Close()) })
	url, file := postgres.NewDatabase(t), filepath.Join(t.TempDir(), "fleet.dump")
	old := startServer(t, "--postgres", url)
	old.enroll(1)
	old.connect("ac-0", v5).report(`{"n":1}`)
	execute(t, url, fmt.Sprintf(`
		DO $$ BEGIN FOR n IN 1..%d LOOP
			EXECUTE format('CREATE TABLE part_%%s PARTITION OF reading_blocks FOR VALUES FROM (%%s, %%s) TO (%%2$s, %%3$s + 1)', n, 1 + n / 90, n %% 90);
			COMMIT;
		END LOOP; END $$`, count))
	followManual(t, "pg_dump", url, file)
	old.kill()

	url = postgres.NewDatabase(t)
	followManual(t, "pg_restore", url, file, "--section=pre-data", "--section=data")
	wantFailure(t, nil, newServer(t, "--postgres", url).command, "if a restore is under way let it finish")
	followManual(t, "pg_restore", url, file, "--section=post-data")
	if stored := startServer(t, "--postgres", url).readings("ac-0"); len(stored) != 1 {
		t.Errorf("the readings are %v, want the one", stored)
	}
}
