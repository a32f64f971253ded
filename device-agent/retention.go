package agent

import (
	"cmp"
	"slices"
	"time"
)

const (
	// maxEntries bounds the ledger. Emergencies and cancels may use as many again.
	maxEntries = 2048

	// maxLifetime is the longest that the server keeps a command alive.
	maxLifetime = 30 * 24 * time.Hour

	// expiryMargin covers a repeat that was in transit when its command expired.
	expiryMargin = time.Hour
)

// makeRoom forgets the commands that can no longer matter, and reports whether
// d fits. If the ledger is full, it also forgets the oldest command whose reply
// the server has stored, as the server will not send that one again.
func (l *ledger) makeRoom(d delivery, now time.Time) bool {
	latest := l.latestSettings()
	full := len(l.entries) >= maxEntries
	l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool {
		if e.Stage != finished || e.Unsent || e.Acting || !e.Withdrawn && now.Before(e.EndsAt) {
			return false
		}
		keepUntil := cmp.Or(e.ExpiresAt, e.ReceivedAt.Add(maxLifetime)).Add(expiryMargin)
		// An older setting may stay on its way for as long as any command lives.
		guards := e == latest[e.Name] && now.Before(e.ReceivedAt.Add(maxLifetime))
		if guards || !full && now.Before(keepUntil) {
			return false
		}
		l.changed[e.ID], full = nil, false
		return true
	})
	if d.Emergency || d.Name == nameCancel {
		return len(l.entries) < 2*maxEntries
	}
	return len(l.entries) < maxEntries
}

func (l *ledger) latestSettings() map[string]*entry {
	latest := map[string]*entry{}
	for _, e := range l.entries {
		if e.setting() && e.accepted() && (latest[e.Name] == nil || e.overwrites(latest[e.Name])) {
			latest[e.Name] = e
		}
	}
	return latest
}
