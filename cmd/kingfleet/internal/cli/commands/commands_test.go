package commands

import (
	"strconv"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

func TestSenderIsNamedWithItsKindUnlessItIsAPerson(t *testing.T) {
	for want, by := range map[string]api.Actor{
		"admin":       {Kind: access.ByPerson, Name: "admin"},
		"job nightly": {Kind: access.ByJob, Name: "nightly"},
		"event 0198":  {Kind: access.ByEvent, Name: "0198"},
		"server":      {Kind: access.ByServer},
	} {
		if got := sender(by); got != want {
			t.Errorf("%+v is shown as %q, want %q", by, got, want)
		}
	}
}

func TestLongReplyIsShortenedForATable(t *testing.T) {
	got := DescribeReply(api.Outcome{Result: []byte(strconv.Quote(strings.Repeat("é", 5000)))})
	if want := `"` + strings.Repeat("é", mostShown-1) + "… (5002 characters; -o json has all)"; got != want {
		t.Errorf("got %.300s", got)
	}
}
