package store

import (
	"reflect"
	"slices"
	"testing"
)

func TestBatchEndsByCountOrByBytes(t *testing.T) {
	const half = batchBytes / 2
	got := slices.Collect(Batches([]int{1, 2, 3, half, half, 9 * half, 4}, 3, func(size *int) int { return *size }))
	if want := [][]int{{1, 2, 3}, {half, half}, {9 * half}, {4}}; !reflect.DeepEqual(got, want) {
		t.Errorf("the batches are %v, want %v", got, want)
	}
}
