package fleet

import (
	"errors"
	"fmt"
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
