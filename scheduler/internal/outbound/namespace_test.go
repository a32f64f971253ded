package outbound

import (
	"net/http"
	"testing"

	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestInstancesTakeTurns(t *testing.T) {
	a, b, c := serve(t, nil), serve(t, nil), serve(t, nil)
	caller := newCaller(t, directory{"svc": {a.addr, b.addr, c.addr, a.addr}, "other": {serve(t, nil).addr}}, Policy{})
	for range 6 {
		for _, url := range []string{"svc/x", "other/x", "other/y"} {
			if _, err := caller.Do(t.Context(), Request{URL: url}); err != nil {
				t.Fatal(err)
			}
		}
	}
	if got := [3]int32{a.calls.Load(), b.calls.Load(), c.calls.Load()}; got != [3]int32{2, 2, 2} {
		t.Errorf("got %v", got)
	}
}

func TestAnInstanceThatRefusesIsPassedOver(t *testing.T) {
	up, down := serve(t, nil), testbed.FreeAddr(t)
	caller := newCaller(t, directory{"svc": {up.addr, down}, "dead": {down}}, Policy{})
	for range 2 {
		if got, err := caller.Do(t.Context(), Request{Method: http.MethodPost, URL: "svc/x"}); err != nil || got.Instance != up.addr {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	_, err := caller.Do(t.Context(), Request{URL: "dead/x"})
	wantError(t, err, `no instance of "dead" answered (1 tried)`)
	_, err = caller.Do(t.Context(), Request{URL: "nobody/x"})
	wantError(t, err, `namespace "nobody" has no instances`)
}

func TestOnlyAReadIsRepeatedOnceItMayHaveArrived(t *testing.T) {
	down := testbed.FreeAddr(t)
	for name, handle := range map[string]http.HandlerFunc{
		"hangs up": hangUp,
		"redirects to a refusal": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://"+down, http.StatusSeeOther)
		},
	} {
		for method, want := range map[string]int32{http.MethodPost: 1, http.MethodDelete: 1, http.MethodGet: 2} {
			a, b := serve(t, handle), serve(t, handle)
			_, err := newCaller(t, directory{"svc": {a.addr, b.addr}}, Policy{}).Do(t.Context(), Request{Method: method, URL: "svc/x"})
			if got := a.calls.Load() + b.calls.Load(); err == nil || got != want {
				t.Errorf("%s to a service that %s: %d calls, %v", method, name, got, err)
			}
		}
	}
}

func TestDoAllReportsEachInstance(t *testing.T) {
	up, down := serve(t, nil), testbed.FreeAddr(t)
	caller := newCaller(t, directory{"svc": {up.addr, down}}, Policy{})
	results, err := caller.DoAll(t.Context(), Request{Method: http.MethodPost, URL: "svc/flush"})
	if err != nil || len(results) != 2 || up.calls.Load() != 1 {
		t.Fatalf("got %+v, %v", results, err)
	}
	for _, result := range results {
		if (result.Err != nil) != (result.Response.Instance == down) {
			t.Errorf("got %+v", result)
		}
	}
	_, err = caller.DoAll(t.Context(), Request{URL: up.url})
	wantError(t, err, "only a namespace has instances")
}
