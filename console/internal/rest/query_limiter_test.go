package rest

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

func TestCrowdOfQueriesHoldsUpOnlyItsOwnRoute(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	synctest.Test(t, func(t *testing.T) {
		routes := map[string]*Route{}
		var started, refused atomic.Int32
		finish := make(chan struct{})
		defer close(finish)
		ask := func(pattern string, times int, wantStarted int32) {
			t.Helper()
			op := cmp.Or(routes[pattern], newRoute(pattern, pattern, nil))
			routes[pattern] = op
			for range times {
				go func() {
					w := httptest.NewRecorder()
					op.Middlewares.Handler(func(huma.Context) {
						started.Add(1)
						<-finish
					})(humago.NewContext(&op.Operation, httptest.NewRequestWithContext(t.Context(), op.Method, "/", nil), w))
					if w.Code == http.StatusServiceUnavailable {
						refused.Add(1)
					}
				}()
			}
			synctest.Wait()
			if got := started.Swap(0); got != wantStarted {
				t.Errorf("%s: %d started, want %d", pattern, got, wantStarted)
			}
		}
		ask("GET /load", 100, 2)
		ask("GET /emergencies", 1, 1)
		ask("POST /commands", 50, 50)
		time.Sleep(slowAfter)
		ask("GET /load", 0, 2)
		time.Sleep(2 * maxWaitForTurn)
		if served := started.Swap(0) + 4; served > maxQueriesOfRoute || served+refused.Load() != 100 {
			t.Errorf("of 100 queries that never end, %d run and %d were refused", served, refused.Load())
		}
	})
}
