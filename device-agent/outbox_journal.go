package agent

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/device-agent/internal/clock"
)

// saveDelay gathers readings into one write, and spares the flash those that
// the server acknowledges sooner. A power cut loses at most this much.
const saveDelay = 2 * time.Second

var readingsBucket = []byte("readings") // seq: savedReading, as JSON; made at first need

// A savedReading is a reading as the journal holds it.
type savedReading struct {
	Seq    uint64          `json:"seq"`
	Fields json.RawMessage `json:"fields"`
	date
}

// A date is when a reading was taken, by the agent's clock.
type date struct {
	Time time.Time `json:"time"`
	// Guessed is set if the server had not yet given its time, which will then correct this one.
	Guessed bool `json:"guessed,omitempty"`
}

// keepOutbox saves the outbox shortly after each change, until ctx ends.
func (a *Agent) keepOutbox(ctx context.Context) {
	for {
		select {
		case <-a.outboxChanged:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(saveDelay):
			a.saveOutbox()
		case <-ctx.Done():
			return
		}
	}
}

// saveOutbox only logs a failure, since commands must go on when readings have filled the disk.
func (a *Agent) saveOutbox() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.journal.db == nil || a.journal.err != nil {
		return
	}
	changed, oldest, due := a.outbox.takeChanges(&a.clock)
	if !due {
		return
	}
	if err := a.journal.writeReadings(changed, oldest, a.clock.Mark()); err != nil {
		a.outbox.forgetSaved()
		a.log.Warn("cannot save the outbox, so a power cut would lose it; make room for the journal", "error", err)
	}
}

// takeChanges returns the readings that the journal lacks or dates otherwise, the
// oldest seq that it is to keep, and whether it needs a write at all.
func (o *outbox) takeChanges(c *clock.Clock) (changed []savedReading, oldest uint64, due bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range o.readings {
		r := &o.readings[i]
		d := date{Time: r.stamp}
		if r.stamp.IsZero() {
			d = date{r.estimate(c), !c.Told()}
		}
		if d != r.saved {
			r.saved, changed = d, append(changed, savedReading{r.seq, r.fields, d})
		}
	}
	due, o.staleOnDisk = len(changed) > 0 || o.staleOnDisk, false
	return changed, o.seq + 1 - uint64(len(o.readings)), due
}

// forgetSaved makes the next write a whole one.
func (o *outbox) forgetSaved() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.staleOnDisk = true
	for i := range o.readings {
		o.readings[i].saved = date{}
	}
}

// restore puts the journal's readings before any that were reported ahead of Run.
func (o *outbox) restore(saved []savedReading, c *clock.Clock) {
	o.mu.Lock()
	defer o.mu.Unlock()
	early, now := o.readings, time.Now()
	o.readings, o.seq = nil, 0
	for _, s := range saved {
		r := queuedReading{fields: s.Fields, seq: s.Seq, taken: now.Add(s.Time.Sub(c.At(now))), saved: s.date}
		if !s.Guessed {
			r.stamp = s.Time
		}
		o.readings, o.seq = append(o.readings, r), s.Seq
	}
	for _, r := range early {
		o.seq++
		r.seq = o.seq
		o.readings = append(o.readings, r)
	}
}

func (j *journal) readings() (saved []savedReading, err error) {
	if j.db == nil {
		return nil, nil
	}
	err = j.db.View(func(tx *bbolt.Tx) error {
		b := tx.Bucket(readingsBucket)
		if b == nil {
			return nil
		}
		return b.ForEach(func(_, value []byte) error {
			saved = append(saved, savedReading{})
			return json.Unmarshal(value, &saved[len(saved)-1])
		})
	})
	return saved, err
}

// writeReadings stores the changed readings, and deletes those before oldest.
func (j *journal) writeReadings(changed []savedReading, oldest uint64, mark clock.Mark) error {
	return j.db.Update(func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists(readingsBucket)
		if err != nil {
			return err
		}
		b.FillPercent = 1 // keys only rise
		c := b.Cursor()
		for key, _ := c.First(); key != nil && binary.BigEndian.Uint64(key) < oldest && err == nil; key, _ = c.Seek(key) {
			err = c.Delete()
		}
		for _, r := range changed {
			err = errors.Join(err, put(b, binary.BigEndian.AppendUint64(nil, r.Seq), r))
		}
		return errors.Join(err, put(tx.Bucket(metaBucket), clockKey, mark))
	})
}
