package namespace_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kingfleet/kingfleet/scheduler/namespace"
)

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestLeaseIsKeptAndRegainedAfterAnOutage(t *testing.T) {
	const silence = 0
	for _, outage := range []int{silence, http.StatusServiceUnavailable, http.StatusNotFound} {
		synctest.Test(t, func(t *testing.T) {
			begin := time.Now()
			var expires time.Time
			server := transport(func(r *http.Request) (*http.Response, error) {
				status := http.StatusNoContent
				switch now := time.Since(begin); {
				case now > 2*time.Minute && now < 4*time.Minute:
					status = outage
				case r.Method == http.MethodDelete:
					expires = time.Time{}
				case now > 0 && time.Now().After(expires) && (now < 4*time.Minute || now > 4*time.Minute+10*time.Second):
					t.Errorf("outage %d: the lease had run out at %v", outage, now)
				default:
					expires = time.Now().Add(30 * time.Second)
				}
				if status == silence {
					<-r.Context().Done()
					return nil, r.Context().Err()
				}
				return &http.Response{StatusCode: status, Body: http.NoBody}, nil
			})
			ctx, cancel := context.WithTimeout(t.Context(), 6*time.Minute)
			defer cancel()

			registry := namespace.REST{URL: "http://127.0.0.1", Client: &http.Client{Transport: server}, Logger: slog.New(slog.DiscardHandler)}
			if err := registry.Register(ctx, "billing", "[::1]:8080"); err != nil || ctx.Err() == nil || !expires.IsZero() {
				t.Errorf("outage %d: Register gave %v after %v, and left a lease until %v", outage, err, time.Since(begin), expires)
			}
		})
	}
}

func TestFirstRefusalIsReturnedWithItsReason(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"401 Unauthorized: the token is revoked": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"detail":"the token is revoked"}`)
		},
		"302 Found: check the URL": http.RedirectHandler("/sign-in", http.StatusFound).ServeHTTP,
	} {
		server := httptest.NewServer(handler)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := namespace.REST{URL: server.URL}.Register(ctx, "billing", "127.0.0.1:8080")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Register gave %v, want an error with %q", err, want)
		}
		cancel()
		server.Close()
	}
}

func TestBadArgumentsAreRefusedWithTheFix(t *testing.T) {
	for _, c := range []struct{ name, addr, want string }{
		{"", "127.0.0.1:80", "not a valid name"},
		{"..", "127.0.0.1:80", "not a valid name"},
		{"billing/v2", "127.0.0.1:80", "not a valid name"},
		{"billing", ":8080", "not a host and port"},
		{"billing", "127.0.0.1", "not a host and port"},
		{"billing", "http://127.0.0.1:80", "not a host and port"},
		{"billing", "[::]:8080", "an address to listen on"},
		{"billing", "127.0.0.1:80", "write it as in http://"},
	} {
		if err := (namespace.REST{}).Register(t.Context(), c.name, c.addr); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q at %q gave %v, want an error with %q", c.name, c.addr, err, c.want)
		}
	}
}
