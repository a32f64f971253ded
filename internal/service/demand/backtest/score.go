package main

import (
	"fmt"
	"math"

	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

// A score sums errors, each as a share of its day's actual load.
type score struct {
	days, covered          int
	bias, error, halfWidth float64
}

// add passes over a day that has no baseline.
func (s *score) add(m *event.Measurement) {
	if m.DeliveredKW == nil || *m.ActualKW == 0 {
		return
	}
	share := *m.DeliveredKW / *m.ActualKW
	s.days, s.bias, s.error = s.days+1, s.bias+share, s.error+math.Abs(share)
	s.halfWidth += (*m.HighKW - *m.LowKW) / 2 / *m.ActualKW
	if *m.LowKW <= 0 && 0 <= *m.HighKW {
		s.covered++
	}
}

func (s score) String() string {
	percent := 100 / float64(max(1, s.days))
	return fmt.Sprintf("%+.1f%%\t%.1f%%\t%d of %d\t%.0f%%", percent*s.bias, percent*s.error, s.covered, s.days, percent*s.halfWidth)
}
