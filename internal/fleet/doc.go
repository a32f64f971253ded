// Package fleet holds Kingfleet's nouns and their rules: devices, commands,
// deliveries and readings. It has no I/O, clock or goroutine, so every rule is
// a function of values.
package fleet
