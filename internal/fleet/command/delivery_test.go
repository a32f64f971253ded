package command

import "testing"

func TestEveryStateTakesEveryReceipt(t *testing.T) {
	const ignored DeliveryState = ""
	receipts := [...]DeliveryState{Delivered, Running, Succeeded, Declined, Canceled}
	want := map[DeliveryState][len(receipts)]DeliveryState{
		Queued:     {Delivered, Running, Succeeded, Declined, ignored},
		Delivered:  {ignored, Running, Succeeded, Declined, ignored},
		Running:    {ignored, Running, Succeeded, Declined, ignored},
		Succeeded:  {ignored, ignored, Succeeded, Declined, ignored},
		Failed:     {ignored, ignored, Succeeded, Declined, ignored},
		Declined:   {ignored, ignored, Succeeded, Declined, ignored},
		Expired:    {Unanswered, Running, Succeeded, Declined, ignored},
		Unanswered: {ignored, Running, Succeeded, Declined, ignored},
		Canceled:   {ignored, Running, Succeeded, Declined, ignored},
		Superseded: {ignored, Running, Succeeded, Declined, ignored},
		// Held and Exempt ignore them all.
	}
	for _, state := range DeliveryStates {
		for i, receipt := range receipts {
			got, counted := state.Advance(receipt)
			if !counted && got == state {
				got = ignored
			}
			if got != want[state][i] {
				t.Errorf("%s after %s is %q, want %q", state, receipt, got, want[state][i])
			}
		}
	}
}
