package rollup

import (
	"cmp"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// latest is one device's last value of each quantity. Times are Unix nanoseconds.
type latest struct {
	value [quantityCount]float64
	at    [quantityCount]int64

	// These order the newest reading among others of its time.
	seq      uint64
	received int64

	estimated bool // the power
}

// take accepts readings in any order, and more than once.
func (l *latest) take(r *reading.Reading, ratedKW float64) {
	at, received := r.Time.UnixNano(), r.ReceivedAt.UnixNano()
	newest := cmp.Or(cmp.Compare(at, l.at[presence]), cmp.Compare(r.Seq, l.seq), cmp.Compare(received, l.received)) >= 0
	if newest {
		l.seq, l.received = r.Seq, received
	}
	usable := r.Fields.Sample(ratedKW)
	for quantity, next := range sampleOf(usable) {
		if next.Known && (newest || at > l.at[quantity]) {
			l.value[quantity], l.at[quantity] = next.Value, at
			if quantity == powerKW {
				l.estimated = usable.Estimated
			}
		}
	}
}

// since returns the values that were reported from some time on.
func (l *latest) since(from time.Time, ratedKW float64) (s sample) {
	for quantity, at := range l.at {
		if at >= from.UnixNano() {
			s[quantity] = known(l.value[quantity])
		}
	}
	// The rating may have changed since.
	if l.estimated && s[powerKW].Value > 0 {
		s[powerKW] = reading.Quantity{Value: ratedKW, Known: ratedKW > 0}
	} else if s[powerKW].Value > reading.MaxPlausibleKW(ratedKW) {
		s[powerKW] = reading.Quantity{}
	}
	return s
}

// tally counts the device in the current figures.
func (l *latest) tally(now time.Time, ratedKW float64, online bool) reading.Tally {
	standing := l.since(now.Add(-reading.ValidFor), ratedKW)
	t, freshFor := standing.tally(0), reading.StaleAfter
	if !online {
		t.OfflineDevices, t.OfflineKW, freshFor = 1, t.PowerKW.Sum, offlineGrace
	}
	freshFrom := now.Add(-freshFor).UnixNano()
	if l.at[presence] < freshFrom {
		t.StaleDevices = 1
	}
	if l.at[powerKW] < freshFrom {
		t.StaleKW = t.PowerKW.Sum
	}
	return t
}
