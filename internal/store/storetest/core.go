// Package storetest tests every backend for one behavior. A backend's own tests run
// these suites on it.
package storetest

import (
	"maps"
	"slices"
	"testing"

	"github.com/kingfleet/kingfleet/internal/store"
)

// promises are tests, by the name of what they hold.
type promises map[string]func(f *fixture)

// Core tests a backend through its store. Each test has its own empty store from open, and they run in parallel.
func Core(t *testing.T, open func(t *testing.T) *store.Store) {
	for _, topic := range []promises{
		devicePromises, importPromises, provisioningPromises, slotPromises, presencePromises, flagPromises, brokerPromises,
		acceptancePromises, exemptionPromises, limitPromises, releasePromises, receiptPromises, expiryPromises,
		withdrawalPromises, replacementPromises, historyPromises, feedPromises, rolloutPromises, holdPromises,
		jobPromises, runPromises, alertPromises, instancePromises,
		eventPromises, peoplePromises, overloadPromises, clockPromises, tablePromises,
	} {
		for _, name := range slices.Sorted(maps.Keys(topic)) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				topic[name](&fixture{checker: checker{t}, store: open(t), ctx: t.Context(), now: openingTime})
			})
		}
	}
}
