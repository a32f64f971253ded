package main

import (
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func TestSenderIsNamedWithItsKindUnlessItIsAPerson(t *testing.T) {
	for want, by := range map[string]fleet.Actor{
		"admin":       {Kind: fleet.ByPerson, Name: "admin"},
		"job nightly": {Kind: fleet.ByJob, Name: "nightly"},
		"event 0198":  {Kind: fleet.ByEvent, Name: "0198"},
		"server":      {Kind: fleet.ByServer},
	} {
		if got := sender(by); got != want {
			t.Errorf("%+v is shown as %q, want %q", by, got, want)
		}
	}
}
