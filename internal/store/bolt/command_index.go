package bolt

import (
	"bytes"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// The keys of commandIndexBucket are an index's letter, a term and a seq; it has
// no values. Its sequence counts revisions.
var commandIndexBucket = []byte("command_index")

// An index is one way to find commands.
type index byte

// Entries that never change.
const (
	byID             index = 'i'
	byIdempotencyKey index = 'k'
	byDevice         index = 'd' // commands with a narrow audience
	wideCommands     index = 'a' // the others
	byTrait          index = 'c' // see traitEntries
	byCanceled       index = 'x' // the server's cancels, by the id that they name
)

// Entries that follow a command's life.
const (
	byRevision      index = 'v'
	byFinish        index = 'f'
	byDueTime       index = 'u' // every live command
	byReplaceKey    index = 'r'
	byWaiting       index = 'w'
	liveTimed       index = 't'
	liveEmergencies index = 'm' // those of liveTimed
	liveHeld        index = 'h'
	liveRollouts    index = 'o'
)

func (i index) prefix(term ...byte) []byte { return append([]byte{byte(i)}, term...) }

// text leads a term with its length, so that no term is the prefix of another.
func (i index) text(term string) []byte {
	return slices.Concat(i.prefix(key32(uint32(len(term)))...), []byte(term))
}

func fixedEntries(r *command.Record) [][]byte {
	entries := append(traitEntries(r), byID.text(r.ID))
	if r.IdempotencyKey != "" {
		entries = append(entries, byIdempotencyKey.text(r.IdempotencyKey))
	}
	if r.Cancels() {
		entries = append(entries, byCanceled.text(r.Withdraws()))
	}
	devices := r.NarrowAudience()
	if devices == nil {
		entries = append(entries, wideCommands.prefix())
	}
	for _, device := range devices {
		entries = append(entries, byDevice.prefix(key32(device)...))
	}
	return entries
}

func changingEntries(r *command.Record) [][]byte {
	entries := [][]byte{byRevision.prefix(key64(r.Revision)...)}
	if !r.Live() {
		return append(entries, byFinish.prefix(timeKey(r.FinishedAt)...))
	}
	facets := r.Facets()
	entries = append(entries, byDueTime.prefix(timeKey(facets.DueAt)...))
	if facets.ReplaceKey != "" {
		entries = append(entries, byReplaceKey.text(facets.ReplaceKey))
	}
	if facets.WaitingFor != nil {
		entries = append(entries, byWaiting.prefix(key32(*facets.WaitingFor)...))
	}
	if facets.Timed {
		entries = append(entries, liveTimed.prefix())
	}
	if facets.Timed && r.Priority == command.Emergency {
		entries = append(entries, liveEmergencies.prefix())
	}
	if r.Rollout != nil {
		entries = append(entries, liveRollouts.prefix())
	}
	if facets.Held {
		entries = append(entries, liveHeld.prefix())
	}
	return entries
}

// reindex changes a command's entries from one set to another.
func (tx *transaction) reindex(seq command.Seq, from, to [][]byte) error {
	b := tx.Bucket(commandIndexBucket)
	for _, entry := range without(from, to) {
		if err := b.Delete(slices.Concat(entry, key64(seq))); err != nil {
			return err
		}
	}
	for _, entry := range without(to, from) {
		if err := b.Put(slices.Concat(entry, key64(seq)), nil); err != nil {
			return err
		}
	}
	return nil
}

func without(entries, others [][]byte) [][]byte {
	return slices.DeleteFunc(slices.Clone(entries), func(entry []byte) bool {
		return slices.ContainsFunc(others, func(other []byte) bool { return bytes.Equal(entry, other) })
	})
}

// find returns the commands whose entries begin with prefix, in the index's order.
func (tx *transaction) find(prefix []byte) ([]*command.Record, error) {
	return tx.loadAll(tx.seqs(prefix))
}

func (tx *transaction) seqs(prefix []byte) (seqs []uint64) {
	for key := range ascending(tx.Bucket(commandIndexBucket), prefix) {
		seqs = append(seqs, last64(key))
	}
	return seqs
}

// findOne returns nil if no command has the entry.
func (tx *transaction) findOne(entry []byte) (*command.Record, error) {
	for key := range ascending(tx.Bucket(commandIndexBucket), entry) {
		return tx.loadWhole(command.Seq(last64(key)))
	}
	return nil, nil
}

// findBelow returns the first commands of an index whose terms sort before end.
func (tx *transaction) findBelow(i index, end []byte, limit int) ([]*command.Record, error) {
	var seqs []uint64
	for key := range ascending(tx.Bucket(commandIndexBucket), i.prefix()) {
		if len(seqs) == limit || bytes.Compare(key[1:], end) >= 0 {
			break
		}
		seqs = append(seqs, last64(key))
	}
	return tx.loadAll(seqs)
}
