package ratelimit

import (
	"testing"
	"testing/synctest"
)

func TestSmallPayloadPassesTheLargeOnesThatWaitToBeParsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewParsers()
		entered := make(chan func(), cap(p)+10)
		for range cap(entered) {
			go func() { entered <- p.Enter(make([]byte, freeReplyBytes+1)) }()
		}
		synctest.Wait()
		p.Enter(make([]byte, freeReplyBytes))()
		if len(entered) != cap(p) {
			t.Errorf("%d large payloads are parsed at once, want %d", len(entered), cap(p))
		}
		for range cap(entered) {
			(<-entered)()
		}
	})
}
