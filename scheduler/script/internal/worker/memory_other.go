//go:build !linux

package worker

// limitAddressSpace does nothing: only Linux enforces such a limit.
func limitAddressSpace(int64) error { return nil }
