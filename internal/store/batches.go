package store

import "iter"

// batchBytes bounds one write of many records. An emergency may have to wait for it.
const batchBytes = 1 << 20

// Batches is slices.Chunk for records of any size: a batch also ends with the one that takes it to a megabyte.
func Batches[T any](records []T, most int, size func(*T) int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for first, i, bytes := 0, 0, 0; i < len(records); i++ {
			if bytes += size(&records[i]); bytes < batchBytes && i+1-first < most && i+1 < len(records) {
				continue
			}
			if !yield(records[first : i+1 : i+1]) {
				return
			}
			first, bytes = i+1, 0
		}
	}
}
