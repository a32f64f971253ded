// Package storebench measures both stores of readings on the simulator's houses.
// Its benchmark is small by default; "make bench-stores" runs it at full size.
package storebench
