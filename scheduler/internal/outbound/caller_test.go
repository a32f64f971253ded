package outbound

import (
	"compress/gzip"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

type directory map[string][]string

func (d directory) Instances(_ context.Context, name string) ([]string, error) { return d[name], nil }

func newCaller(t *testing.T, d directory, policy Policy) *Caller {
	caller := New(d, policy)
	t.Cleanup(caller.Close)
	return caller
}

type service struct {
	addr, url string
	calls     atomic.Int32
}

func serve(t *testing.T, handle http.HandlerFunc) *service { return serveOn(t, "127.0.0.1:0", handle) }

func serveOn(t *testing.T, addr string, handle http.HandlerFunc) *service {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	s := &service{addr: listener.Addr().String(), url: "http://" + listener.Addr().String()}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.calls.Add(1); handle != nil {
			handle(w, r)
		}
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return s
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestAWriteIsNotRepeatedWhenItsConnectionBreaks(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/break" {
			hangUp(w, r)
		}
	})
	caller := newCaller(t, nil, Policy{})
	post := Request{Method: http.MethodPost, URL: s.url, Body: []byte("{}"), IdempotencyKey: "k"}
	if _, err := caller.Do(t.Context(), post); err != nil { // would leave a connection to reuse
		t.Fatal(err)
	}
	post.URL += "/break"
	if _, err := caller.Do(t.Context(), post); err == nil || s.calls.Load() != 2 {
		t.Errorf("got %v after %d calls", err, s.calls.Load())
	}
}

func TestAResponseIsBoundedInSizeAndTime(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/full":
			_, _ = w.Write(make([]byte, maxResponseBytes))
		case "/compressed":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = zipped.Write(make([]byte, maxResponseBytes+1))
			zipped.Close()
		case "/stalled":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		}
	})
	caller := newCaller(t, nil, Policy{})
	if got, err := caller.Do(t.Context(), Request{URL: s.url + "/full"}); err != nil || len(got.Body) != maxResponseBytes {
		t.Errorf("got %d bytes, %v", len(got.Body), err)
	}
	_, err := caller.Do(t.Context(), Request{URL: s.url + "/compressed"})
	wantError(t, err, "larger than 4 MiB")
	_, err = caller.Do(t.Context(), Request{URL: s.url + "/stalled", Timeout: 50 * time.Millisecond})
	wantError(t, err, "no answer within 50ms")
	_, err = caller.Do(t.Context(), Request{URL: s.url + "/loop"})
	wantError(t, err, "more than 5 redirects")
}

func TestARedirectLosesNoBodyAndLeaksNoHeader(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s %d %q %q", r.Method, r.ContentLength, r.Header.Get("X-Api-Key"), r.Header.Get("Idempotency-Key"))
	})
	for status, want := range map[int]string{
		http.StatusTemporaryRedirect: `200 POST 2 "" "k"`,
		http.StatusSeeOther:          `200 GET 0 "" "k"`,
		http.StatusMovedPermanently:  `301 `,
	} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.url, status) })
		response, err := newCaller(t, nil, Policy{}).Do(t.Context(), Request{
			Method: http.MethodPost, URL: s.url, Body: []byte("{}"), IdempotencyKey: "k", Header: http.Header{"X-Api-Key": {"secret"}},
		})
		if got := fmt.Sprintf("%d %s", response.Status, response.Body); err != nil || got != want {
			t.Errorf("after a %d: got %s, %v; want %s", status, got, err, want)
		}
	}
}

func TestAURLIsHTTPOrANamespace(t *testing.T) {
	for _, url := range []string{"billing", "billing/rates/now?at=12:00", "billing?x=http://y", "HTTPS://example.com", "http://[::1]:80/"} {
		if err := CheckURL(url); err != nil {
			t.Errorf("%s: %v", url, err)
		}
	}
	for _, url := range []string{"", "/rates", "//host/x", "file:///etc/hosts", "http://", "http:/x", "localhost:8080/x", "10.0.0.1:80/x", "a/\nb"} {
		wantError(t, CheckURL(url), `write "https://host/path"`)
	}
}
