package gateway

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func wantLetters(t *testing.T, m *mailbox, want ...string) {
	t.Helper()
	letters, _ := m.watch()
	var got []string
	for _, l := range letters {
		got = append(got, l.ID)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the mailbox holds %v, want %v", got, want)
	}
}

func TestEmergencyLeadsAFullMailboxAndTheRestAreAskedForLater(t *testing.T) {
	var m mailbox
	want := []string{"emergency"}
	for seq := range uint64(maxLetters) {
		want = append(want, fmt.Sprint(seq))
		m.put(letter{ID: fmt.Sprint(seq), Seq: seq})
	}
	m.put(letter{ID: "emergency", Seq: 99, Priority: "emergency"})
	wantLetters(t, &m, want[:maxLetters]...)

	for _, id := range want[:maxLetters] {
		m.settle(id)
	}
	if _, needed := m.beginCheck(time.Now(), false); !needed {
		t.Error("the server is not asked for the command that did not fit")
	}
}

func TestCancelAndReplacementTakeTheOriginalsPlace(t *testing.T) {
	var m mailbox
	m.put(letter{ID: "first", Seq: 1})
	m.put(letter{ID: "second", Seq: 2, Replaces: "first"})
	wantLetters(t, &m, "second")
	cancel := letter{ID: "cancel", Seq: 3, Name: "cancel"}
	cancel.Params.ID = "second"
	m.put(cancel)
	wantLetters(t, &m, "cancel")
}

func TestOnlyATimedCommandComesAgainAndOnlyToADeviceThatStartsAfresh(t *testing.T) {
	var m mailbox
	resend := func() {
		m.put(letter{ID: "blink", Seq: 1})
		m.put(letter{ID: "shed", Seq: 2, EndsAt: time.Now().Add(time.Hour)})
	}
	m.settle("blink")
	m.settle("shed")
	resend()
	wantLetters(t, &m)
	m.beginCheck(time.Now(), true)
	resend()
	wantLetters(t, &m, "shed")
}

func TestNothingIsOfferedThatHasExpiredOrThatTheServerCannotConfirm(t *testing.T) {
	var (
		g gateway // with no session
		d device
	)
	later := time.Now().Add(time.Hour)
	d.put(letter{ID: "expired", Seq: 1, received: later, ExpiresAt: time.Now()})
	d.put(letter{ID: "fresh", Seq: 2, received: later, ExpiresAt: later})
	if got := g.offer(t.Context(), &d, false).letters; len(got) != 1 || got[0].ID != "fresh" {
		t.Errorf("offered %v, want the fresh command alone", got)
	}
	d.put(letter{ID: "old", Seq: 3, received: time.Now().Add(-time.Second), ExpiresAt: later})
	if got := g.offer(t.Context(), &d, false).letters; len(got) > 0 {
		t.Errorf("offered %v unconfirmed", got)
	}
}
