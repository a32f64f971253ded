package storetest

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// PeakMiB returns by how much some work makes the live heap grow, at its highest. No other test may run meanwhile.
func PeakMiB(work func()) int {
	live := func() int {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return int(sample[0].Value.Uint64() >> 20)
	}
	defer debug.SetGCPercent(debug.SetGCPercent(25)) // the heap is measured only by a collection
	runtime.GC()
	before, done, peak := live(), make(chan struct{}), make(chan int, 1)
	go func() {
		for tick, most := time.Tick(time.Millisecond), 0; ; {
			select {
			case <-tick:
				most = max(most, live())
			case <-done:
				peak <- max(most, live())
				return
			}
		}
	}()
	func() {
		defer close(done)
		work()
	}()
	return <-peak - before
}
