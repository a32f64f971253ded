package parking

import "time"

// A deadline has a timer only once someone waits for it, as most reads and writes never do.
type deadline struct {
	at    time.Time // zero for none
	timer *time.Timer
}

func (d *deadline) set(t time.Time) {
	d.at = t
	d.disarm()
}

func (d *deadline) passed() bool { return !d.at.IsZero() && time.Until(d.at) <= 0 }

// arm has c roused when the deadline passes.
func (d *deadline) arm(c *conn) {
	switch {
	case d.at.IsZero():
	case d.timer == nil:
		d.timer = time.AfterFunc(time.Until(d.at), c.deadlinePassed)
	default:
		d.timer.Reset(time.Until(d.at))
	}
}

func (d *deadline) disarm() {
	if d.timer != nil {
		d.timer.Stop()
	}
}
