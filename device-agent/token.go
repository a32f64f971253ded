package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

const maxTokenTTL = 24 * time.Hour

// credentials are an id with its key or a token.
type credentials struct {
	id, secret string
	isToken    bool
}

// A token's times are by the monotonic clock, which is right even if the date is not.
type token struct {
	text               string
	renewAt, expiresAt time.Time
}

func (l *link) key() credentials {
	l.mu.Lock()
	defer l.mu.Unlock()
	return credentials{id: l.config.ID, secret: l.document.Key}
}

// logIn calls open with the key, or with a token that it keeps renewed.
func (l *link) logIn(ctx context.Context, open func(credentials) (*connection, error)) (*connection, error) {
	if l.config.TokenTTL == 0 {
		return open(l.key())
	}
	l.mu.Lock()
	t := l.token
	l.mu.Unlock()
	if !time.Now().Before(t.expiresAt) {
		var err error
		if t, err = l.fetchToken(ctx); err != nil {
			return nil, err
		}
	}
	conn, err := open(credentials{id: l.config.ID, secret: t.text, isToken: true})
	if errors.Is(err, uplink.ErrLoginRefused) {
		l.setToken(token{})
	}
	if err == nil {
		go l.renew(conn, t)
	}
	return conn, err
}

// renew ends conn once it has the next token, before the server would end it.
func (l *link) renew(conn *connection, t token) {
	var delays uplink.Backoff
	for delay := time.Until(t.renewAt); uplink.Sleep(conn.life, delay); delay = delays.Next() {
		_, err := l.fetchToken(conn.life)
		if err == nil {
			conn.end(uplink.ErrAgain)
		}
		if conn.life.Err() != nil {
			return
		}
		l.config.Log.Warn("could not renew the token", "error", err)
	}
}

func (l *link) fetchToken(ctx context.Context) (token, error) {
	var answer struct {
		Token     string  `json:"token"`
		ExpiresIn float64 `json:"expires_in"`
	}
	asked := time.Now()
	if err := l.api.post(ctx, "token", l.key(), map[string]string{"ttl": l.config.TokenTTL.String()}, &answer); err != nil {
		return token{}, fmt.Errorf("ask for a token: %w", err)
	}
	if answer.Token == "" || answer.ExpiresIn <= 0 {
		return token{}, errors.New("ask for a token: the answer holds none; check that the API address is Kingfleet's")
	}
	// The moment is random, so that a fleet that started together drifts apart.
	life := answer.ExpiresIn * float64(time.Second)
	t := token{answer.Token, asked.Add(time.Duration(life * (0.6 + 0.2*rand.Float64()))), asked.Add(time.Duration(life))}
	l.setToken(t)
	return t, nil
}

func (l *link) setToken(t token) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.token = t
}
