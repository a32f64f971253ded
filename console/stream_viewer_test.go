package console

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/semaphore"

	"github.com/kingfleet/kingfleet/internal/api"
)

func TestUpdatesThatNoViewerTakesAreBoundedInBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := &streams{unsent: semaphore.NewWeighted(unsentOfNode)}
		ctx, leave := context.WithCancel(t.Context())
		body := make([]byte, maxUpdateBytes)
		// offer returns how many bytes wait after each of a new viewer's watches has offered some.
		offer := func(size int) int {
			var waiting atomic.Int64
			v := newViewer(all, nil, nil)
			for range api.MaxWatches {
				go func() {
					waiting.Add(int64(size))
					v.offer(ctx, api.StreamUpdate{Body: body[:size]})
					waiting.Add(-int64(size))
				}()
			}
			synctest.Wait()
			return int(waiting.Load())
		}
		if waiting := offer(maxUpdateBytes); waiting != unsentOfViewer {
			t.Errorf("one viewer holds %d bytes", waiting)
		}
		total := unsentOfViewer
		for range 40 {
			total += offer(maxUpdateBytes)
		}
		if small := offer(smallUpdate); total != unsentOfNode || small != api.MaxWatches*smallUpdate {
			t.Errorf("all viewers hold %d bytes, and one could add %d in small updates", total, small)
		}
		leave()
		synctest.Wait()
		if !all.unsent.TryAcquire(unsentOfNode) {
			t.Error("viewers that left still hold room")
		}
	})
}
