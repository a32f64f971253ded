package gateway

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/kingfleet/kingfleet/device-agent/internal/clock"
	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

const (
	bufferFormat = 1

	// commitDelay is how long a write waits for others to share its sync.
	commitDelay = 2 * time.Millisecond

	// replyShare sets the room that replies have beyond the limit: one part in this many.
	replyShare = 8
)

var (
	// Each of lanes is a bucket of records, as JSON, under their numbers.
	lanes      = []string{uplink.Replies, uplink.Telemetry}
	metaBucket = []byte("gateway")
	metaKey    = []byte("meta")

	errBufferFull = errors.New("the gateway's buffer is full; send this again later")
)

// A buffer holds messages on disk, in the order of arrival, until the server has stored them.
type buffer struct {
	db       *bbolt.DB
	clock    *clock.Clock
	limit    int64
	used     atomic.Int64
	readings atomic.Uint64 // how many the gateway has numbered
	news     chan struct{}
}

type meta struct {
	Format   int        `json:"format"`
	Clock    clock.Mark `json:"clock"`
	Readings uint64     `json:"readings"`
}

type record struct {
	Device  string    `json:"device"`
	At      time.Time `json:"at"`
	Payload []byte    `json:"-"` // follows the rest, on a line of its own

	lane   string
	number uint64
}

func openBuffer(path string, limit int64, c *clock.Clock) (*buffer, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("buffer %s is in use by another gateway; stop it or choose another file", path)
	}
	if err != nil {
		return nil, fmt.Errorf("buffer %s: %w; name a buffer, or a new file in a writable folder", path, err)
	}
	db.MaxBatchDelay = commitDelay
	b := &buffer{db: db, clock: c, limit: limit, news: make(chan struct{}, 1)}
	if err := db.Update(b.load); err != nil {
		return nil, errors.Join(fmt.Errorf("buffer %s: %w", path, err), db.Close())
	}
	return b, nil
}

func (b *buffer) load(tx *bbolt.Tx) error {
	if first, _ := tx.Cursor().First(); first == nil {
		for _, name := range append([]string{string(metaBucket)}, lanes...) {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return b.putMeta(tx)
	}
	var m meta
	if bucket := tx.Bucket(metaBucket); bucket == nil || json.Unmarshal(bucket.Get(metaKey), &m) != nil {
		return errors.New("it is another program's database; choose another file")
	}
	if m.Format != bufferFormat {
		return fmt.Errorf("it has format %d and this gateway reads format %d; run the version that wrote it, or delete it", m.Format, bufferFormat)
	}
	b.clock.Resume(m.Clock)
	b.readings.Store(m.Readings)
	for _, lane := range lanes {
		cursor := tx.Bucket([]byte(lane)).Cursor()
		for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
			b.used.Add(int64(len(value)))
		}
	}
	return nil
}

func (b *buffer) putMeta(tx *bbolt.Tx) error {
	value, err := json.Marshal(meta{bufferFormat, b.clock.Mark(), b.readings.Load()})
	if err != nil {
		return err
	}
	return tx.Bucket(metaBucket).Put(metaKey, value)
}

// add returns once the message is on disk.
func (b *buffer) add(lane, device string, payload []byte) error {
	value, err := json.Marshal(record{Device: device, At: b.clock.Now().Truncate(time.Second)})
	if err != nil {
		return err
	}
	value = append(append(value, '\n'), payload...)
	limit := b.limit
	if lane == uplink.Replies {
		limit += limit / replyShare
	}
	if err = errBufferFull; b.used.Add(int64(len(value))) <= limit {
		err = b.db.Batch(func(tx *bbolt.Tx) error {
			bucket := tx.Bucket([]byte(lane))
			bucket.FillPercent = 1 // keys only rise
			number, err := bucket.NextSequence()
			return errors.Join(err, bucket.Put(keyOf(number), value), b.putMeta(tx))
		})
	}
	if err != nil {
		b.used.Add(-int64(len(value)))
		return err
	}
	select {
	case b.news <- struct{}{}:
	default:
	}
	return nil
}

// scan calls visit with each record of a lane after a number, until it returns false.
func (b *buffer) scan(lane string, after uint64, visit func(record) bool) error {
	return b.db.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket([]byte(lane)).Cursor()
		for key, value := cursor.Seek(keyOf(after + 1)); key != nil; key, value = cursor.Next() {
			head, payload, _ := bytes.Cut(value, []byte("\n"))
			r := record{Payload: bytes.Clone(payload), lane: lane, number: binary.BigEndian.Uint64(key)}
			if err := json.Unmarshal(head, &r); err != nil {
				return fmt.Errorf("read the buffer: %w", err)
			}
			if !visit(r) {
				break
			}
		}
		return nil
	})
}

func (b *buffer) remove(records []record) error {
	var freed int64
	err := b.db.Update(func(tx *bbolt.Tx) error {
		for _, r := range records {
			bucket, key := tx.Bucket([]byte(r.lane)), keyOf(r.number)
			freed += int64(len(bucket.Get(key)))
			if err := bucket.Delete(key); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("write the buffer: %w", err)
	}
	b.used.Add(-freed)
	return nil
}

func (b *buffer) close() error { return b.db.Close() }

func keyOf(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }
