package bolt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

var (
	commandsBucket = []byte("commands") // seq: commandValue; its sequence counts seqs
	ledgersBucket  = []byte("ledgers")  // seq: ledger
	remarksBucket  = []byte("remarks")  // seq, device: remark

	// In metaBucket.
	exemptDevicesKey = []byte("exempt")
	owedDevicesKey   = []byte("owed")
)

func (tx *transaction) ByID(id string) (*command.Record, error) {
	if !tx.abridge {
		return tx.findOne(byID.text(id))
	}
	switch found, err := tx.find(byID.text(id)); {
	case err != nil: // the command does not decode, and never will
		return nil, fmt.Errorf("%w: %w", store.ErrUnstorable, err)
	case len(found) == 0:
		return nil, nil
	default:
		return found[0], nil
	}
}

func (tx *transaction) ByIdempotencyKey(key string) (*command.Record, error) {
	return tx.findOne(byIdempotencyKey.text(key))
}

func (tx *transaction) ByReplaceKey(key string) (*command.Record, error) {
	return tx.findOne(byReplaceKey.text(key))
}

func (tx *transaction) Preload([]string) error {
	tx.abridge = true
	return nil
}

func (*transaction) PreloadWaiting([]fleet.DeviceNumber) {}

func (tx *transaction) Live(near []fleet.DeviceNumber) ([]*command.Record, error) {
	live := tx.seqs(byDueTime.prefix())
	if near != nil {
		candidates := tx.seqs(wideCommands.prefix())
		for _, device := range near {
			candidates = append(candidates, tx.seqs(byDevice.prefix(key32(device)...))...)
		}
		slices.Sort(candidates)
		live = slices.DeleteFunc(live, func(seq uint64) bool {
			_, found := slices.BinarySearch(candidates, seq)
			return !found
		})
	}
	slices.Sort(live)
	return tx.loadAll(live)
}

func (tx *transaction) Due(now time.Time, limit int) ([]*command.Record, error) {
	return tx.findBelow(byDueTime, timeKey(now.Add(time.Nanosecond)), limit)
}

func (tx *transaction) CountWaiting(device fleet.DeviceNumber) (int, error) {
	return len(tx.seqs(byWaiting.prefix(key32(device)...))), nil
}

func (tx *transaction) Insert(record *command.Record) error {
	if err := tx.reindex(record.Seq, nil, slices.Concat(fixedEntries(record), changingEntries(record))); err != nil {
		return err
	}
	return tx.put(record)
}

func (tx *transaction) Update(record *command.Record) error {
	stored, err := tx.load(record.Seq)
	if err != nil {
		return err
	}
	if err := tx.reindex(record.Seq, changingEntries(stored), changingEntries(record)); err != nil {
		return err
	}
	return tx.put(record)
}

func (tx *transaction) Exempt() (_ *roaring.Bitmap, err error) {
	if tx.exempt == nil {
		tx.exempt, err = getBitmap(tx.Bucket(metaBucket), exemptDevicesKey)
	}
	return tx.exempt, err
}

func (tx *transaction) SaveExempt(devices *roaring.Bitmap) error {
	tx.exempt = devices
	return putBitmap(tx.Bucket(metaBucket), exemptDevicesKey, devices)
}

func (tx *transaction) Owed() (*roaring.Bitmap, error) {
	return getBitmap(tx.Bucket(metaBucket), owedDevicesKey)
}

func (tx *transaction) SaveOwed(devices *roaring.Bitmap) error {
	return putBitmap(tx.Bucket(metaBucket), owedDevicesKey, devices)
}

func (tx *transaction) put(record *command.Record) error {
	ledger, err := record.Ledger.MarshalBinary()
	if err != nil {
		return err
	}
	if err := tx.Bucket(ledgersBucket).Put(key64(record.Seq), ledger); err != nil {
		return err
	}
	commands := tx.Bucket(commandsBucket)
	stored := commands.Get(key64(record.Seq))
	value, err := encodeCommand(*record, stored)
	if err != nil || bytes.Equal(value, stored) { // most receipts change only the ledger
		return err
	}
	return commands.Put(key64(record.Seq), value)
}

// load returns a command abridged.
func (tx *transaction) load(seq command.Seq) (*command.Record, error) {
	head, _ := cutList(tx.Bucket(commandsBucket).Get(key64(seq)))
	return tx.decode(seq, head)
}

func (tx *transaction) loadWhole(seq command.Seq) (*command.Record, error) {
	return tx.decode(seq, tx.Bucket(commandsBucket).Get(key64(seq)))
}

func (tx *transaction) decode(seq command.Seq, encoded []byte) (*command.Record, error) {
	if encoded == nil {
		return nil, fmt.Errorf("command %d is in the index but not in the store", seq)
	}
	value := &commandValue{Record: command.Record{Ledger: new(command.Ledger)}}
	if err := json.Unmarshal(encoded, value); err != nil {
		return nil, fmt.Errorf("command %d: %w", seq, err)
	}
	record := value.whole()
	return record, record.Ledger.UnmarshalBinary(tx.Bucket(ledgersBucket).Get(key64(seq)))
}

func (tx *transaction) loadAll(seqs []uint64) (records []*command.Record, err error) {
	records = make([]*command.Record, len(seqs))
	for i, seq := range seqs {
		if records[i], err = tx.load(command.Seq(seq)); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (tx *transaction) PruneCommands(before time.Time) (more bool, err error) {
	const commandBytes = 4 * store.PruneBytes / store.PruneBatch // for its scattered entries in the index
	for room := store.PruneBytes; room > 0; {
		finished, err := tx.findBelow(byFinish, timeKey(before), 1)
		if len(finished) == 0 {
			return false, err
		}
		record := finished[0]
		seq := key64(record.Seq)
		remarks := tx.Bucket(remarksBucket).Cursor()
		for key, remark := remarks.Seek(seq); bytes.HasPrefix(key, seq); key, remark = remarks.Seek(seq) {
			if room <= 0 {
				return true, nil
			}
			room -= max(len(remark), store.PruneBytes/store.PruneBatch)
			if err := remarks.Delete(); err != nil {
				return false, err
			}
		}
		room -= max(record.Size(), commandBytes)
		err = errors.Join(
			tx.reindex(record.Seq, slices.Concat(fixedEntries(record), changingEntries(record)), nil),
			tx.Bucket(commandsBucket).Delete(seq),
			tx.Bucket(ledgersBucket).Delete(seq),
		)
		if err != nil {
			return false, err
		}
	}
	return true, nil
}
