package rollup

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

// A span is some consecutive windows.
type span struct {
	from, to time.Time
	window   time.Duration
}

func (s span) count() int { return s.index(s.to) }

func (s span) index(t time.Time) int { return int(t.Sub(s.from) / s.window) }

func (s span) start(index int) time.Time { return s.from.Add(time.Duration(index) * s.window).UTC() }

// seconds returns the span as marks hold it.
func (s span) seconds() *roaring.Bitmap {
	seconds := roaring.New()
	seconds.AddRange(uint64(max(0, s.from.Unix())), uint64(s.to.Unix()))
	return seconds
}

// marked narrows the span to its first and last marked windows, if it has any.
func (s span) marked(marks *roaring.Bitmap) (span, bool) {
	within := roaring.And(marks, s.seconds())
	if within.IsEmpty() {
		return s, false
	}
	first, last := s.index(time.Unix(int64(within.Minimum()), 0)), s.index(time.Unix(int64(within.Maximum()), 0))
	return span{s.start(first), s.start(last + 1), s.window}, true
}

// last returns at most count windows from the end.
func (s span) last(count int) span {
	return span{s.start(max(0, s.count()-count)), s.to, s.window}
}
