package background

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestLoopRunsAtEachIntervalAndForAChangeDuringARound(t *testing.T) {
	for name, test := range map[string]struct {
		loop func(context.Context, time.Duration, ...Changed) func(func() bool)
		want []time.Duration
	}{
		"Rounds": {Rounds, []time.Duration{0, 0, time.Second, 2 * time.Second}},
		"Ticks":  {Ticks, []time.Duration{time.Second, time.Second, 2 * time.Second}},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
			defer cancel()
			var got []time.Duration
			began, change := time.Now(), make(chan struct{})
			for range test.loop(ctx, time.Second, NewWakeup().Changed, func() <-chan struct{} { return change }) {
				if got = append(got, time.Since(began)); len(got) == 1 {
					close(change)
					change = nil
				}
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("%s ran at %v, want %v", name, got, test.want)
			}
		})
	}
}

func TestOnlyTheStartAndEndOfARunOfFailuresAreTold(t *testing.T) {
	var told []string
	log := FailureLog{
		Failed:    func(err error) { told = append(told, err.Error()) },
		Recovered: func() { told = append(told, "well") },
	}
	ctx, stop := context.WithCancel(t.Context())
	for _, err := range []error{nil, errors.New("a"), errors.New("b"), nil, nil, errors.New("c"), nil} {
		log.Note(ctx, err)
	}
	stop()
	log.Note(ctx, ctx.Err())
	if want := []string{"a", "well", "c", "well"}; !slices.Equal(told, want) {
		t.Errorf("told %v, want %v", told, want)
	}
}
