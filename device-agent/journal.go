package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/kingfleet/kingfleet/device-agent/internal/clock"
)

const journalFormat = "1"

var (
	metaBucket     = []byte("agent")    // formatKey and clockKey
	commandsBucket = []byte("commands") // command id: entry, as JSON
	formatKey      = []byte("format")
	clockKey       = []byte("clock")

	errJournalClosed = errors.New("journal is closed")
)

// A journal is the copy on disk of the ledger and the outbox.
type journal struct {
	db  *bbolt.DB // nil if the ledger lives in memory alone
	err error     // why it takes no more writes
}

func openJournal(path string) (j *journal, entries []*entry, mark clock.Mark, err error) {
	if path == "" {
		return &journal{}, nil, mark, nil
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, nil, mark, fmt.Errorf("journal %s is in use by another agent; stop it or choose another file", path)
	}
	if err != nil {
		return nil, nil, mark, fmt.Errorf("journal %s: %w; name a journal, or a new file in a writable folder", path, err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil {
			return createJournal(tx)
		}
		entries, mark, err = readJournal(tx)
		return err
	})
	if err != nil {
		return nil, nil, mark, errors.Join(fmt.Errorf("journal %s: %w", path, err), db.Close())
	}
	return &journal{db: db}, entries, mark, nil
}

func createJournal(tx *bbolt.Tx) error {
	if _, err := tx.CreateBucket(commandsBucket); err != nil {
		return err
	}
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	return errors.Join(meta.Put(formatKey, []byte(journalFormat)), put(meta, clockKey, clock.Mark{}))
}

func readJournal(tx *bbolt.Tx) (entries []*entry, mark clock.Mark, err error) {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return nil, mark, errors.New("it is another program's database; choose another file")
	}
	if format := string(meta.Get(formatKey)); format != journalFormat {
		return nil, mark, fmt.Errorf("it has format %s and this agent reads format %s; run the firmware that wrote it, or delete it", format, journalFormat)
	}
	err = tx.Bucket(commandsBucket).ForEach(func(_, value []byte) error {
		e := new(entry)
		entries = append(entries, e)
		return json.Unmarshal(value, e)
	})
	err = errors.Join(err, json.Unmarshal(meta.Get(clockKey), &mark))
	return entries, mark, err
}

// write stores the changed entries and deletes the nil ones, all or none.
func (j *journal) write(changed map[string]*entry, mark clock.Mark) error {
	if j.db == nil || j.err != nil {
		return j.err
	}
	err := j.db.Update(func(tx *bbolt.Tx) error {
		commands := tx.Bucket(commandsBucket)
		err := put(tx.Bucket(metaBucket), clockKey, mark)
		for id, e := range changed {
			if e == nil {
				err = errors.Join(err, commands.Delete([]byte(id)))
			} else {
				err = errors.Join(err, put(commands, []byte(id), e))
			}
		}
		return err
	})
	if err != nil {
		j.err = fmt.Errorf("write journal: %w", err)
	}
	return j.err
}

func put(b *bbolt.Bucket, key []byte, v any) error {
	value, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return b.Put(key, value)
}

// close returns the error of any write that failed.
func (j *journal) close() error {
	err := j.err
	j.err = errJournalClosed
	if j.db != nil {
		err = errors.Join(err, j.db.Close())
	}
	return err
}
