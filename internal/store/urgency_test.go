package store

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestUrgentWritersWaitForOneRoutineWriterAndStarveNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns()
		var order []string
		write := func(ctx context.Context, name string) {
			go func() {
				if done, err := turns.Take(ctx); err == nil {
					order = append(order, name)
					time.Sleep(time.Second)
					done()
				}
			}()
			synctest.Wait()
		}
		impatient, giveUp := context.WithCancel(t.Context())
		write(t.Context(), "a")
		write(impatient, "gone")
		write(t.Context(), "b")
		write(Routine(Urgent(t.Context())), "c")
		write(Urgent(t.Context()), "X")
		write(Urgent(t.Context()), "Y")
		giveUp()
		time.Sleep(1500 * time.Millisecond)
		write(Urgent(t.Context()), "Z")
		time.Sleep(time.Minute)
		done, err := turns.Take(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer done()
		if want := []string{"a", "X", "Y", "b", "Z", "c"}; !slices.Equal(order, want) {
			t.Errorf("the turns went to %v, want %v", order, want)
		}
	})
}

func TestBulkWorkPausesForAnUrgentWriterButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pause := func() time.Duration {
			began := time.Now()
			GiveWay()
			return time.Since(began)
		}
		calm := pause()
		done, err := NewTurns().Take(Urgent(t.Context()))
		if err != nil {
			t.Fatal(err)
		}
		first, atOnce := pause(), pause()
		time.Sleep(time.Second)
		time.AfterFunc(9*time.Millisecond, done)
		if last := pause(); calm != 0 || first != 100*time.Millisecond || atOnce != 0 || last != 10*time.Millisecond {
			t.Errorf("the pauses were %v, %v, %v and %v", calm, first, atOnce, last)
		}
	})
}
