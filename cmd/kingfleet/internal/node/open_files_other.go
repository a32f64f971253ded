//go:build !unix

package node

import "math"

func openFileLimit() uint64 { return math.MaxUint64 }
