package broker

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

const (
	statisticsPrefix = "statistics/"
	maxFilters       = 10_000
	maxFilterBytes   = 1 << 10
	recheckInterval  = 2 * time.Second
)

// topicLevel keeps a neighborhood's name to one level, with no wildcard in it.
var topicLevel = strings.NewReplacer("%", "%25", "/", "%2F", "+", "%2B", "#", "%23")

// watchers are the clients that logged in with an API token, and their tokens.
type watchers struct {
	mu     sync.Mutex
	tokens map[*conn]string
}

func (w *watchers) add(c *conn, token string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tokens == nil {
		w.tokens = make(map[*conn]string)
	}
	w.tokens[c] = token
}

func (w *watchers) remove(c *conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.tokens, c)
}

func (w *watchers) all() map[*conn]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.tokens)
}

// recheckWatchers ends the watchers whose tokens have stopped working. A store that is down ends none.
func (b *Broker) recheckWatchers(ctx context.Context) {
	for range background.Ticks(ctx, recheckInterval) {
		for c, token := range b.watchers.all() {
			if _, err := b.config.Authenticate(ctx, token); fleet.IsRefusal(err) {
				c.end(errKeyEnded)
			}
		}
	}
}

// PublishStatistics sends a neighborhood's rollup to those who watch it now.
func (b *Broker) PublishStatistics(rollup reading.Rollup) {
	payload, err := json.Marshal(rollup)
	if err != nil {
		b.config.Log.Error("cannot publish a rollup", "neighborhood", rollup.Name, "error", err)
		return
	}
	topic := statisticsPrefix + topicLevel.Replace(rollup.Name)
	watchers := b.watchers.all()
	for c := range watchers {
		c.mu.Lock()
		if c.unsent.Len() > min(maxUnsentBytes, maxUnsentInAll/len(watchers)) {
			c.endLocked(errNotReading)
		}
		if c.watching[topic] || c.watching[statisticsPrefix+"+"] || c.watching[statisticsPrefix+"#"] {
			c.sendLocked(publishOnce(topic, payload))
		}
		c.mu.Unlock()
	}
}

// watch adds a filter, and reports whether it is one of the statistics.
func (c *conn) watch(filter string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	level, ok := strings.CutPrefix(filter, statisticsPrefix)
	wildcard := level == "+" || level == "#"
	if !ok || !wildcard && strings.ContainsAny(level, "/+#") || len(c.watching) >= maxFilters || len(filter) > maxFilterBytes {
		return false
	}
	if c.watching == nil {
		c.watching = make(map[string]bool)
	}
	c.watching[filter] = true
	return true
}

// unwatch removes a filter, and reports whether it was there.
func (c *conn) unwatch(filter string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.watching, filter)
	return c.watching[filter]
}
