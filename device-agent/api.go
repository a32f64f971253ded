package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

const (
	requestTimeout = time.Minute // longer than a poll
	maxAnswer      = 1 << 20
	maxRetryAfter  = time.Hour
)

// An api calls the server's routes for devices.
type api struct {
	base   string
	client *http.Client
	log    *slog.Logger
}

func newAPI(config Config, address string) (*api, error) {
	u, err := uplink.ParseAddress(address)
	if err != nil || !uplink.IsHTTP(u) {
		return nil, fmt.Errorf("API address is %q; give the server's HTTP URL, such as https://fleet.example.com", address)
	}
	return &api{
		base: strings.TrimSuffix(u.String(), "/") + "/device/v1/",
		log:  config.Log,
		client: &http.Client{
			Timeout:   requestTimeout,
			Transport: &http.Transport{DialContext: config.Dial, TLSClientConfig: config.TLS, IdleConnTimeout: requestTimeout},
			// A redirect would carry a secret to an address that nobody configured.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// A problem is an answer that is not a success, in the form of RFC 9457 or RFC 8628.
type problem struct {
	Detail      string `json:"detail"`
	Code        string `json:"error"`
	Description string `json:"error_description"`

	status     int
	retryAfter time.Duration
}

func (p *problem) Error() string {
	return fmt.Sprintf("the server answered %d: %s", p.status, cmp.Or(p.Detail, p.Description, p.Code, http.StatusText(p.status)))
}

func (p *problem) Is(target error) bool {
	return target == uplink.ErrLoginRefused && p.status == http.StatusUnauthorized
}

// passing reports whether the same request may succeed later.
func passing(err error) bool {
	p, answered := errors.AsType[*problem](err)
	return !answered || p.status >= http.StatusInternalServerError || p.status == http.StatusTooManyRequests || p.status == http.StatusRequestTimeout
}

func (a *api) post(ctx context.Context, route string, as credentials, body, answer any) error {
	payload, err := json.Marshal(body)
	if err == nil {
		_, err = a.call(ctx, http.MethodPost, route, as, payload, answer)
	}
	return err
}

// call makes one request, decodes its answer unless that is nil, and returns the server's Date.
func (a *api) call(ctx context.Context, method, route string, as credentials, body []byte, answer any) (date time.Time, err error) {
	request, err := http.NewRequestWithContext(ctx, method, a.base+route, bytes.NewReader(body))
	if err != nil {
		return date, err
	}
	request.Header.Set("Content-Type", "application/json")
	if as.isToken {
		request.Header.Set("Authorization", "Bearer "+as.secret)
	} else if as.id != "" {
		request.SetBasicAuth(as.id, as.secret)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return date, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return date, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32)
		p := &problem{status: response.StatusCode, retryAfter: min(time.Duration(seconds)*time.Second, maxRetryAfter)}
		_ = json.Unmarshal(content, p) // a proxy's page says no more than its status
		return date, p
	}
	if answer != nil {
		if err := json.Unmarshal(content, answer); err != nil {
			return date, fmt.Errorf("the answer of %s is not Kingfleet's: %w", request.URL, err)
		}
	}
	date, _ = http.ParseTime(response.Header.Get("Date"))
	return date, nil
}

// persist calls try until it succeeds, the server refuses it for good, or ctx ends.
func (a *api) persist(ctx context.Context, what string, try func() error) error {
	var delays uplink.Backoff
	for {
		err := try()
		if err == nil {
			return nil
		}
		if !passing(err) || ctx.Err() != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		delay := delays.Next()
		if p, ok := errors.AsType[*problem](err); ok {
			delay += p.retryAfter
		}
		a.log.Warn("could not "+what, "error", err, "retry_in", delay.Round(time.Millisecond))
		if !uplink.Sleep(ctx, delay) {
			return ctx.Err()
		}
	}
}
