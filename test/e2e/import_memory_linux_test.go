package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// Each file is within every other limit, and would take some 1 GiB.
func TestImportsThatWouldNotFitInMemoryAreRefused(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.command = append([]string{"env", "GOMEMLIMIT=64MiB"}, s.command...)
	s.start()
	s.capMemory(512 << 20)

	var file strings.Builder
	file.WriteString("id,secret\n")
	for i := range 1_000_000 {
		fmt.Fprintf(&file, "%d,s\n", i)
	}
	var uploads sync.WaitGroup
	for _, route := range []string{"/allow-list/import?", "/devices/import?column=secret=key", "/devices/import?column=secret=feeder&dry_run=true"} {
		uploads.Go(func() {
			s.wantAnswer("POST "+route, strings.NewReader(file.String()), http.StatusUnprocessableEntity, "more than there is memory")
		})
	}
	uploads.Wait()
	s.enroll(1000)
}
