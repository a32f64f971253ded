package rest

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// importMemory returns what an import may take: two thirds of what is left below the
// process's memory limit, so that the collector and the other work have room.
func importMemory() int64 {
	limit := debug.SetMemoryLimit(-1)
	if liveHeap() > limit/8 {
		runtime.GC() // the figure may still count the last import
	}
	return max(1, (limit-liveHeap())/3*2)
}

func liveHeap() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
