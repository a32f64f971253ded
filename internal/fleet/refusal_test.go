package fleet

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestRefusalKeepsItsKindWhenWrapped(t *testing.T) {
	for kind, refuse := range map[error]func(string, ...any) error{
		ErrInvalid: Invalidf, ErrNotFound: NotFoundf, ErrConflict: Conflictf, ErrOverLimit: OverLimitf,
	} {
		err := fmt.Errorf("row 4: %w", refuse("too %s", "hot"))
		if !errors.Is(err, kind) || !IsRefusal(err) || err.Error() != "row 4: too hot" {
			t.Errorf("%v: got %q", kind, err)
		}
	}
	if IsRefusal(errors.New("disk full")) {
		t.Error("the server's own error passed for a refusal")
	}
}

// wantVerdict wants an ErrInvalid that says advice or, if advice is empty, no error.
func wantVerdict(t *testing.T, input string, err error, advice string) {
	t.Helper()
	if advice == "" && err != nil {
		t.Errorf("%.80s: refused with %q", input, err)
	}
	if advice != "" && (!errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), advice)) {
		t.Errorf("%.80s: got %v, want a refusal that says %q", input, err, advice)
	}
}
