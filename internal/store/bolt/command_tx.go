package bolt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

var (
	commandsBucket = []byte("commands") // seq: commandValue; its sequence counts seqs
	ledgersBucket  = []byte("ledgers")  // seq: ledger
	remarksBucket  = []byte("remarks")  // seq, device: remark

	// In metaBucket.
	exemptDevicesKey = []byte("exempt")
	owedDevicesKey   = []byte("owed")
)

// A commandTx is a transaction on fleet.db.
type commandTx struct {
	*bbolt.Tx
	presence *guardedFile
	hasNews  bool
}

var _ commandtx.Tx = (*commandTx)(nil)

func (tx *commandTx) ByID(id string) (*command.Record, error) { return tx.findOne(byID.text(id)) }

func (tx *commandTx) ByIdempotencyKey(key string) (*command.Record, error) {
	return tx.findOne(byIdempotencyKey.text(key))
}

func (tx *commandTx) ByReplaceKey(key string) (*command.Record, error) {
	return tx.findOne(byReplaceKey.text(key))
}

func (*commandTx) Preload([]string) error { return nil }

func (tx *commandTx) Live(near []fleet.DeviceNumber) ([]*command.Record, error) {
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

func (tx *commandTx) Due(now time.Time, limit int) ([]*command.Record, error) {
	return tx.findBelow(byDueTime, timeKey(now.Add(time.Nanosecond)), limit)
}

func (tx *commandTx) CountWaiting(device fleet.DeviceNumber) (count int, err error) {
	for range ascending(tx.Bucket(commandIndexBucket), byWaiting.prefix(key32(device)...)) {
		count++
	}
	return count, nil
}

func (tx *commandTx) Insert(record *command.Record) error {
	if err := tx.reindex(record.Seq, nil, slices.Concat(fixedEntries(record), changingEntries(record))); err != nil {
		return err
	}
	return tx.put(record)
}

func (tx *commandTx) Update(record *command.Record) error {
	stored, err := tx.load(record.Seq)
	if err != nil {
		return err
	}
	if err := tx.reindex(record.Seq, changingEntries(stored), changingEntries(record)); err != nil {
		return err
	}
	return tx.put(record)
}

func (tx *commandTx) SaveRemarks(command command.Seq, remarks map[fleet.DeviceNumber]command.Remark) (err error) {
	b := tx.Bucket(remarksBucket)
	for _, device := range slices.Sorted(maps.Keys(remarks)) {
		if remark := remarks[device]; remark.Empty() {
			err = b.Delete(remarkKey(command, device))
		} else {
			err = putJSON(b, remarkKey(command, device), remark)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func remarkKey(command command.Seq, device fleet.DeviceNumber) []byte {
	return slices.Concat(key64(command), key32(device))
}

func (tx *commandTx) NextSeq() (command.Seq, error) {
	seq, err := tx.Bucket(commandsBucket).NextSequence()
	return command.Seq(seq), err
}

func (tx *commandTx) NextRevision() (fleet.Revision, error) {
	tx.hasNews = true
	revision, err := tx.Bucket(commandIndexBucket).NextSequence()
	return fleet.Revision(revision), err
}

func (tx *commandTx) Exempt() (*roaring.Bitmap, error) {
	return getBitmap(tx.Bucket(metaBucket), exemptDevicesKey)
}

func (tx *commandTx) SaveExempt(devices *roaring.Bitmap) error {
	return putBitmap(tx.Bucket(metaBucket), exemptDevicesKey, devices)
}

func (tx *commandTx) Owed() (*roaring.Bitmap, error) {
	return getBitmap(tx.Bucket(metaBucket), owedDevicesKey)
}

func (tx *commandTx) SaveOwed(devices *roaring.Bitmap) error {
	return putBitmap(tx.Bucket(metaBucket), owedDevicesKey, devices)
}

func (tx *commandTx) put(record *command.Record) error {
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
func (tx *commandTx) load(seq command.Seq) (*command.Record, error) {
	head, _ := cutList(tx.Bucket(commandsBucket).Get(key64(seq)))
	return tx.decode(seq, head)
}

func (tx *commandTx) loadWhole(seq command.Seq) (*command.Record, error) {
	return tx.decode(seq, tx.Bucket(commandsBucket).Get(key64(seq)))
}

func (tx *commandTx) decode(seq command.Seq, encoded []byte) (*command.Record, error) {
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

func (tx *commandTx) loadAll(seqs []uint64) (records []*command.Record, err error) {
	records = make([]*command.Record, len(seqs))
	for i, seq := range seqs {
		if records[i], err = tx.load(command.Seq(seq)); err != nil {
			return nil, err
		}
	}
	return records, nil
}
