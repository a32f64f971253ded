package agent

import (
	"encoding/json"
	"testing"
)

func FuzzDeliveredCommandFitsTheJournal(f *testing.F) {
	f.Add([]byte(`{"id":"a","seq":7,"name":"shed","params":{"resume_within":"5m"},"priority":"emergency","ends_at":"2030-07-01T12:00:00+02:00","replaces":"b"}`))
	f.Add([]byte(`{"id":"b","name":"cancel","params":{"id":"a"},"sent_at":"2030-07-01T12:00:00.5Z"}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		d, err := parseDelivery(payload)
		if err != nil {
			return
		}
		if span, err := d.resumeWithin(); err == nil && span < 0 {
			t.Errorf("it resumes within %v", span)
		}
		saved, err := json.Marshal(d)
		if err != nil {
			t.Fatalf("it cannot be saved: %v", err)
		}
		again, err := parseDelivery(saved)
		if err != nil || again.ID != d.ID || again.withdraws() != d.withdraws() || !again.EndsAt.Equal(d.EndsAt) {
			t.Errorf("got %+v, %v; want %+v", again, err, d)
		}
	})
}
