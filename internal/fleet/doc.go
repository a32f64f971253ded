// Package fleet has what all of Kingfleet's nouns share: ids, slots, targets, keys and
// refusals. Each package below it has one noun and its rules. None has I/O, a clock
// or a goroutine, so every rule is a function of values.
package fleet
