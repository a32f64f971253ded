package bolt

import (
	"bytes"
	"math"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// placeLength is that of the time and the seq with which a key of byTrait ends.
const placeLength = 16

// An entry of byTrait has a trait, one of these, and the command's Place.
var everyCommand, everyWide, everyEmergency = []byte{'a'}, []byte{'w'}, []byte{'e'}

func everyFor(device fleet.DeviceNumber) []byte { return append([]byte{'d'}, key32(device)...) }

func traitEntries(r *command.Record) (entries [][]byte) {
	trait := r.IndexedTrait()
	if trait == "" {
		return nil
	}
	scopes, devices := [][]byte{everyCommand}, r.NarrowAudience()
	if devices == nil {
		scopes = append(scopes, everyWide)
	}
	if r.Priority == command.Emergency {
		scopes = append(scopes, everyEmergency)
	}
	for _, device := range devices {
		scopes = append(scopes, everyFor(device))
	}
	for _, scope := range scopes {
		entries = append(entries, slices.Concat(byTrait.text(string(trait)), scope, timeKey(r.Place().At)))
	}
	return entries
}

func (tx *transaction) ByTrait(q command.TraitQuery) ([]*command.Record, error) {
	scopes := [][]byte{everyCommand}
	if q.Near != nil {
		scopes = [][]byte{everyWide}
	} else if q.Emergencies {
		scopes = [][]byte{everyEmergency}
	}
	for _, device := range q.Near {
		scopes = append(scopes, everyFor(device))
	}
	var places [][]byte
	for _, scope := range scopes {
		places = append(places, tx.places(slices.Concat(byTrait.text(string(q.Trait)), scope), q)...)
	}
	slices.SortFunc(places, func(a, b []byte) int { return bytes.Compare(b, a) })
	places = slices.CompactFunc(places, bytes.Equal)

	seqs := make([]uint64, min(len(places), q.Limit))
	for i := range seqs {
		seqs[i] = last64(places[i])
	}
	return tx.loadAll(seqs)
}

// places returns the ends of the last keys with a prefix that a query selects.
func (tx *transaction) places(prefix []byte, q command.TraitQuery) (places [][]byte) {
	below, since := key64(uint64(math.MaxUint64)), timeKey(q.Since)
	if q.Below.Seq != 0 {
		below = slices.Concat(timeKey(q.Below.At), key64(q.Below.Seq))
	}
	c := tx.Bucket(commandIndexBucket).Cursor()
	for key, _ := seekBefore(c, slices.Concat(prefix, below)); bytes.HasPrefix(key, prefix) && len(places) < q.Limit; key, _ = c.Prev() {
		place := key[len(key)-placeLength:]
		if bytes.Compare(place, since) < 0 {
			break
		}
		places = append(places, place)
	}
	return places
}
