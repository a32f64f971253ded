package ratelimit

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"
)

func TestQuotaPassesABacklogAtOnceAndThenHoldsTheRate(t *testing.T) {
	thousand := bytes.Repeat([]byte("{},"), ReadingsPerSecond)
	for name, payload := range map[string][]byte{"readings": thousand, "bytes": append(make([]byte, BytesPerSecond-1), '{')} {
		synctest.Test(t, func(t *testing.T) {
			q, cost := Quotas{start: time.Now()}, CostOf(payload, CountReadings(payload))
			for i := range 300 {
				time.Sleep(q.Charge(7, cost, MaxDebt))
				if got, want := time.Since(q.start), time.Duration(max(0, i-100))*time.Second; got != want {
					t.Fatalf("%s: message %d passed after %v, want %v", name, i, got, want)
				}
			}
			if debt := q.Charge(8, cost, MaxDebt); debt != 0 {
				t.Errorf("%s: another device waits %v", name, debt)
			}
		})
	}
}

func TestDeviceDeepInDebtIsAcknowledgedSteadilyOnANewConnection(t *testing.T) {
	now := time.Now()
	var due time.Time
	for want := time.Second; want < 5*time.Second; want += time.Second {
		if due = DueAt(now, due, time.Second, MaxDebt); due.Sub(now) != want {
			t.Errorf("due in %v, want %v", due.Sub(now), want)
		}
	}
}
