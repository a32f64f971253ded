package command

import (
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

// timedSets are sets of a ledger that give some devices a time each. A set's name
// is this prefix and the time in Unix nanoseconds.
type timedSets string

// timed yields each time that devices have, with those devices, for reading only.
func (l *Ledger) timed(sets timedSets) iter.Seq2[time.Time, *roaring.Bitmap] {
	return func(yield func(time.Time, *roaring.Bitmap) bool) {
		for name, devices := range l.sets {
			digits, ok := strings.CutPrefix(string(name), string(sets))
			if !ok || devices.IsEmpty() {
				continue
			}
			nanoseconds, _ := strconv.ParseInt(digits, 10, 64) // file wrote them
			if !yield(time.Unix(0, nanoseconds).UTC(), devices) {
				return
			}
		}
	}
}

// file gives devices a time, in place of any that they had.
func (l *Ledger) file(sets timedSets, at time.Time, devices *roaring.Bitmap) {
	for _, others := range l.timed(sets) {
		others.AndNot(devices)
	}
	l.set(DeliveryState(string(sets) + strconv.FormatInt(at.UnixNano(), 10))).Or(devices)
}
