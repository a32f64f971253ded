package script

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kingfleet/kingfleet/scheduler/internal/outbound"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// An echo is a service that answers with what it was asked.
type echo struct {
	addr string
	mu   sync.Mutex
	keys []string
}

func startEcho(t *testing.T) *echo {
	e := &echo{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.mu.Lock()
		e.keys = append(e.keys, r.Header.Get("Idempotency-Key"))
		e.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Method", r.Method)
		switch r.URL.Path {
		case "/missing":
			http.Error(w, "no such rate", http.StatusNotFound)
		case "/slow":
			<-r.Context().Done()
		case "/same":
			_, _ = w.Write(body)
		default:
			fmt.Fprint(w, strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.URL, r.Header.Get("X-Token"), r.Header.Get("Content-Type"), string(body))), " "))
		}
	}))
	t.Cleanup(server.Close)
	e.addr = server.Listener.Addr().String()
	return e
}

func (e *echo) seen() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.keys)
}

func benchWith(t *testing.T, services directory) *bench {
	return newBench(t, Config{HTTP: outbound.New(services, outbound.Policy{})})
}

func TestEveryMethodAndOptionReachesTheService(t *testing.T) {
	e := startEcho(t)
	b := benchWith(t, directory{"echo": {e.addr}})
	for source, want := range map[string]string{
		`return http.Get("http://` + e.addr + `/a").Send()`:                                             `"GET /a"`,
		`return http.Get("echo/a").Query("q", "x y/z").Header("X-Token", "t").Send()`:                   `"GET /a?q=x+y%2Fz t"`,
		`return http.Post("echo").JSON([]int{1}).Send()`:                                                `"POST / application/json [1]"`,
		`return http.Put("echo/a").Body("text/csv", "1,2").Send()`:                                      `"PUT /a text/csv 1,2"`,
		`return http.Patch("echo/a").Send() + http.Delete("echo/b").Send()`:                             `"PATCH /aDELETE /b"`,
		`r, err := http.Head("echo/a").Try(); return []any{r.Header.Get("X-Method"), r.Body, err}`:      `["HEAD","",null]`,
		`r, err := http.Get("echo/missing").Try(); return []any{r.Status, r.Body, err != nil}`:          `[404,"no such rate\n",true]`,
		`r, err := http.Get("nobody/a").Try(); return []any{r.Status, err != nil}`:                      `[0,true]`,
		`var v struct{ KW float64 }; http.Post("echo/same").JSON(Params{"kw": 2}).Decode(&v); return v`: `{"KW":2}`,
	} {
		wantResult(t, b.run(source), want)
	}
	wantFailure(t, b.run("\n"+`http.Get("echo/missing").Send()`), 2, "GET echo/missing on "+e.addr+": status 404 Not Found: no such rate")
	wantFailure(t, b.run(`http.Get("echo/slow").Timeout("50ms").Send()`), 1, "no answer within 50ms")
}

func TestAScriptCanCallEveryInstance(t *testing.T) {
	one, two, down := startEcho(t), startEcho(t), testbed.FreeAddr(t)
	b := benchWith(t, directory{"up": {one.addr, two.addr}, "mixed": {one.addr, down}})
	wantResult(t, b.run(`return len(http.Post("up/flush").SendAll())`), "2")
	if len(one.seen()) != 1 || len(two.seen()) != 1 {
		t.Errorf("calls: %v and %v", one.seen(), two.seen())
	}
	wantFailure(t, b.run(`http.Post("mixed/flush").SendAll()`), 1, down)
	wantResult(t, b.run(`all, err := http.Post("mixed/flush").TryAll(); return []any{all[0].Status + all[1].Status, err != nil}`), "[200,true]")
}

func TestARetryRepeatsItsIdempotencyKeys(t *testing.T) {
	e := startEcho(t)
	b := benchWith(t, directory{"echo": {e.addr}})
	for range 2 {
		wantResult(t, b.run(`for _, n := range []int{1, 1, 2} { http.Post("echo/a").Header("X-Token", time.Now().String()).JSON(n).Send() }`), "")
	}
	keys := e.seen()
	if len(keys) != 6 || !slices.Equal(keys[:3], keys[3:]) || len(slices.Compact(slices.Sorted(slices.Values(keys)))) != 3 {
		t.Errorf("got %q", keys)
	}
}

func TestATestRunMakesOnlyReadingCalls(t *testing.T) {
	e := startEcho(t)
	got := benchWith(t, directory{"echo": {e.addr}}).test(`
		var answer Params
		http.Post("echo/a").Decode(&answer)
		http.Put("echo/a").Try()
		http.Patch("echo/a").SendAll()
		return http.Delete("echo/a").Send() + http.Get("echo/b").Send()`)
	wantResult(t, got, `"GET /b"`)
	if len(e.seen()) != 1 || !strings.Contains(got.Log, "test run: PATCH echo/a was not sent") {
		t.Errorf("%d calls, and log %q", len(e.seen()), got.Log)
	}
}
