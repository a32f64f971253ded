package agent

import (
	"context"
	"errors"
)

// rotationOverlap is how long the old key works on, and so how long a power cut
// in the midst of a rotation may last.
const rotationOverlap = "24h"

// RotateKey gets a new key from the API, and stores it in the Document. It
// outlasts an unreachable server, until ctx ends. If it is cut off, by a power
// cut too, the next [Agent.Run] finishes it, with the old key.
func (a *Agent) RotateKey(ctx context.Context) error {
	l, err := a.link()
	if err != nil {
		return err
	}
	l.rotation.Lock()
	defer l.rotation.Unlock()
	return l.rotate(ctx)
}

func (a *Agent) resumeRotation(ctx context.Context) {
	l, _ := a.link() // Run has seen its error
	if !l.rotation.TryLock() {
		return // a new one is under way
	}
	defer l.rotation.Unlock()
	if !l.document.Rotating {
		return
	}
	if err := l.rotate(ctx); err != nil && ctx.Err() == nil {
		a.log.Error("could not finish rotating the key", "error", err)
	}
}

// rotate alone changes the document, so it may read it without the lock.
func (l *link) rotate(ctx context.Context) error {
	if l.api == nil {
		return errors.New("there is no API address to rotate the key at; give the server's HTTP URL")
	}
	d := l.document
	d.Rotating = true
	if err := replaceDocument(l.config.Document, func() (storedDocument, error) { return d, nil }); err != nil {
		return err
	}
	return replaceDocument(l.config.Document, func() (storedDocument, error) {
		var answer struct {
			Key string `json:"key"`
		}
		err := l.api.persist(ctx, "rotate the key", func() error {
			return l.api.post(ctx, "key", l.key(), map[string]string{"overlap": rotationOverlap}, &answer)
		})
		if err != nil {
			return d, err
		}
		if answer.Key == "" {
			return d, errors.New("rotate the key: the answer holds none; check that the API address is Kingfleet's")
		}
		d.Key, d.Rotating = answer.Key, false
		l.mu.Lock()
		defer l.mu.Unlock()
		l.document = d
		return d, nil
	})
}
