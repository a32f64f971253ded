//go:build race

package worker

// The race detector maps shadow memory beside every byte of the heap.
const addressesPerByte = 4
