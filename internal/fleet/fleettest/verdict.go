// Package fleettest has what the tests of fleet and its packages share.
package fleettest

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// WantVerdict wants an ErrInvalid that says advice or, if advice is empty, no error.
func WantVerdict(t *testing.T, input string, err error, advice string) {
	t.Helper()
	if advice == "" && err != nil {
		t.Errorf("%.80s: refused with %q", input, err)
	}
	if advice != "" && (!errors.Is(err, fleet.ErrInvalid) || !strings.Contains(err.Error(), advice)) {
		t.Errorf("%.80s: got %v, want a refusal that says %q", input, err, advice)
	}
}

// Accepted reports whether err is nil, and requires any other to be a refusal that can be stored and shown.
func Accepted(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && (!errors.Is(err, fleet.ErrInvalid) || !utf8.ValidString(err.Error()) || len(err.Error()) > 2048) {
		t.Fatalf("the error is no short, readable refusal: %q", err)
	}
	return err == nil
}
