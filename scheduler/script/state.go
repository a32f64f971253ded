package script

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

const (
	maxStateKeyBytes   = 128
	maxStateValueBytes = 64 << 10
	maxStateKeys       = 1000 // written by one run
)

// A State holds one job's values between runs.
type State interface {
	// Get returns nil for a key that has no value.
	Get(ctx context.Context, key string) (json.RawMessage, error)
	// Set stores a value, or deletes the key if value is nil.
	Set(ctx context.Context, key string, value json.RawMessage) error
}

func validateStateKey(key string) error {
	if key == "" || len(key) > maxStateKeyBytes || strings.ContainsFunc(key, unicode.IsControl) {
		return fmt.Errorf("a state key is 1 to %d bytes of printable text, and %q is not", maxStateKeyBytes, key)
	}
	return nil
}

func (h *host) State(key string, value *wire.Value) (err error) {
	if err := validateStateKey(key); err != nil {
		return err
	}
	h.mu.Lock()
	remembered, written := h.written[key]
	h.mu.Unlock()
	if h.req.Test && (written || h.req.State == nil) {
		value.JSON = remembered
		return nil
	}
	value.JSON, err = h.req.State.Get(h.ctx, key)
	return err
}

func (h *host) SetState(entry wire.Entry, _ *wire.Nothing) error {
	if err := validateStateKey(entry.Key); err != nil {
		return err
	}
	if len(entry.JSON) > maxStateValueBytes {
		return fmt.Errorf("state %q would have %d bytes; the most is %d", entry.Key, len(entry.JSON), maxStateValueBytes)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, again := h.written[entry.Key]; !again && len(h.written) == maxStateKeys {
		return fmt.Errorf("a run may write %d state keys; keep larger data in a database", maxStateKeys)
	}
	if h.req.Test {
		h.written[entry.Key] = entry.JSON
		return nil
	}
	h.written[entry.Key] = nil
	return h.req.State.Set(h.ctx, entry.Key, entry.JSON)
}
