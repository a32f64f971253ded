package scheduler

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/scheduler/internal/outbound"
)

const (
	postTimeout = 10 * time.Second
	postsAtOnce = 8
)

// A webhook posts alerts, each at least once. What is left to post is in the store alone.
type webhook struct {
	url    string
	secret []byte
	alerts *store.Store
	caller *outbound.Caller
	log    *slog.Logger
}

func newWebhook(config Config) (*webhook, error) {
	u, err := url.Parse(config.AlertWebhook)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the alert webhook is not a URL; write it as https://host/path")
	}
	policy := outbound.Policy{Allow: config.AllowNetworks, Deny: config.DenyNetworks}
	// A name is judged at each post. An address can be judged now, before an alert depends on it.
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		if err := policy.Check(addr); err != nil {
			return nil, fmt.Errorf("the alert webhook could never be called: %w", err)
		}
	}
	if config.AlertWebhookSecret == "" {
		config.Log.Warn("alerts will be posted unsigned; give the webhook a secret")
	}
	return &webhook{
		url: config.AlertWebhook, secret: []byte(config.AlertWebhookSecret), alerts: config.Store, log: config.Log,
		caller: outbound.New(nil, policy),
	}, nil
}

func (w *webhook) postDue(ctx context.Context, lease fleet.Lease) error {
	for {
		due, err := w.alerts.AlertsToPost(ctx, time.Now(), postsAtOnce)
		if err != nil || len(due) == 0 {
			return err
		}
		var posts errgroup.Group
		for _, alert := range due {
			posts.Go(func() error { return w.alerts.SavePosting(ctx, lease, alert.ID, w.deliver(ctx, alert)) })
		}
		if err := errors.Join(posts.Wait(), ctx.Err()); err != nil {
			return err
		}
	}
}

func (w *webhook) deliver(ctx context.Context, alert alert.Alert) alert.Posting {
	if alert.Stale(time.Now()) {
		return alert.NotPosted("it was not posted within a day, and is no longer news", time.Now())
	}
	err := w.post(ctx, alert)
	if err == nil {
		return alert.Posted(time.Now())
	}
	if alert.Posting.Failures == 0 && ctx.Err() == nil {
		w.log.Warn("the webhook did not take an alert; trying again", "job", alert.Job, "error", err)
	}
	return alert.NotPosted(err.Error(), time.Now())
}

func (w *webhook) post(ctx context.Context, a alert.Alert) error {
	a.Posting = alert.Posting{}
	body, err := json.Marshal(a)
	if err != nil {
		return err
	}
	header := http.Header{}
	if len(w.secret) > 0 {
		// The time is signed too, so that the receiver can refuse a replay.
		timestamp := strconv.FormatInt(time.Now().Unix(), 10)
		mac := hmac.New(sha256.New, w.secret)
		fmt.Fprintf(mac, "%s.%s", timestamp, body)
		header.Set("Kingfleet-Timestamp", timestamp)
		header.Set("Kingfleet-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	response, err := w.caller.Do(ctx, outbound.Request{
		Method: http.MethodPost, URL: w.url, Header: header, Body: body, Timeout: postTimeout,
		IdempotencyKey: fmt.Sprintf("%s:%d", a.ID, a.Count),
	})
	if err != nil {
		return err
	}
	return response.Err()
}
