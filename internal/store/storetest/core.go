// Package storetest tests every backend for one behavior. A backend's own tests run
// these suites on it.
package storetest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

// promises are tests, by the name of what they hold.
type promises map[string]func(f *fixture)

// Core tests a backend through its store. Each test has its own empty store from open, and they run in parallel.
func Core(t *testing.T, open func(t *testing.T) *store.Store) {
	for _, topic := range []promises{
		devicePromises, importPromises, provisioningPromises, slotPromises, presencePromises, brokerPromises,
		acceptancePromises, exemptionPromises, limitPromises, releasePromises, receiptPromises, expiryPromises,
		withdrawalPromises, replacementPromises, historyPromises, feedPromises, rolloutPromises, holdPromises,
		jobPromises, runPromises, alertPromises, instancePromises,
		eventPromises, peoplePromises, overloadPromises, tablePromises,
	} {
		for _, name := range slices.Sorted(maps.Keys(topic)) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				topic[name](&fixture{checker: checker{t}, store: open(t), ctx: t.Context(), now: openingTime})
			})
		}
	}
}

// openingTime has nanoseconds, which a store must keep.
var openingTime = time.Date(2030, time.July, 1, 15, 0, 0, 123456789, time.UTC)

// unstorableText is what a user may type and a database may choke on.
var unstorableText = []string{"", "nul\x00", "\xff\xfe", "'; DROP TABLE commands; --", "%"}

// A fixture is one test's store and clock. Its methods fail the test on any error.
type fixture struct {
	checker
	store *store.Store
	ctx   context.Context
	now   time.Time
}

func (f *fixture) wait(d time.Duration) { f.now = f.now.Add(d) }

// A checker fails its test at the first thing that is wrong.
type checker struct{ testing.TB }

func (f checker) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f checker) refused(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

func (f checker) equal(what string, got, want any) {
	f.Helper()
	byCounts := cmp.Transformer("Counts", (*command.Ledger).Counts)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), byCounts); diff != "" {
		f.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// together runs n calls at once, and returns their errors.
func together(n int, call func(i int) error) []error {
	errs := make([]error, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { errs[i] = call(i) })
	}
	calls.Wait()
	return errs
}

// winners counts the calls that succeeded. All others must have met the refusal.
func (f *fixture) winners(errs []error, refusal error) (count int) {
	f.Helper()
	for _, err := range errs {
		if err == nil {
			count++
		} else {
			f.refused(err, refusal)
		}
	}
	return count
}

// numbers is a list of devices.
type numbers = []fleet.DeviceNumber

func firstNumbers(count uint64) numbers {
	set := roaring.New()
	set.AddRange(0, count)
	return set.ToArray()
}

// must fails the test on an error, as in must(s.User(ctx, name))(f).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		checker{t}.ok(err)
		return value
	}
}

// errorOf drops the result of a call that is to be refused.
func errorOf[T any](_ T, err error) error { return err }
