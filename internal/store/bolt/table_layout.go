package bolt

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"reflect"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// A place is where a table's records are, or an index's entries: by default, a bucket with its name. A
// key has the columns of the order, with a zero byte after each text but the last. An entry's value is its record's key.
type place struct {
	bucket, prefix string
	joined         bool // no zero byte follows the text, as it has a fixed length

	// For an index whose entries have some other value.
	value func(recordKey []byte) []byte
	keyOf func(entry []byte) []byte
}

// irregular has the places that were laid out by hand, in formats 1 and 2.
var irregular = map[string]place{
	"credentials_by_user":   {bucket: "credential_index", prefix: "u"},
	"tokens":                {bucket: "credential_index", prefix: "t"},
	"credentials_by_expiry": {bucket: "credential_index", prefix: "e"},
	"job_versions":          {joined: true},
	"audit_by_user": {
		value: func([]byte) []byte { return nil },
		keyOf: func(entry []byte) []byte { return entry[len(entry)-8:] },
	},
	"open_events": {
		value: func(id []byte) []byte { return fmt.Appendf(nil, "%q\n", id) },
		keyOf: func(id []byte) []byte { return id },
	},
}

// placeOf returns that of the records themselves for the zero index.
func placeOf(t *table.Layout, index table.Index) place {
	if len(t.Key) == 0 {
		return place{bucket: string(metaBucket), prefix: t.Name}
	}
	name := cmp.Or(index.Name, t.Name)
	p := irregular[name]
	p.bucket = cmp.Or(p.bucket, name)
	return p
}

func fileOf(t *table.Layout) string {
	if t.Aside {
		return presenceFile
	}
	return coreFile
}

func bucketsOf(t *table.Layout) (buckets []string) {
	for _, index := range append([]table.Index{{}}, t.Indexes...) {
		buckets = append(buckets, placeOf(t, index).bucket)
	}
	return buckets
}

func tableBuckets(file string) (buckets [][]byte) {
	for _, t := range store.Tables {
		for _, name := range bucketsOf(t) {
			if fileOf(t) == file {
				buckets = append(buckets, []byte(name))
			}
		}
	}
	return buckets
}

func (p place) in(tx *bbolt.Tx) *bbolt.Bucket { return tx.Bucket([]byte(p.bucket)) }

// key returns how the keys begin that have these values in the first of some columns.
func (p place) key(values table.Key, columns []string) []byte {
	key := []byte(p.prefix)
	for i, value := range values {
		key = append(key, table.Sortable(value)...)
		if _, text := table.Plain(value).(string); text && !p.joined && i < len(columns)-1 {
			key = append(key, 0)
		}
	}
	return key
}

// parse undoes key, into those of a record's text and numbers that are fields.
func (p place) parse(key []byte, columns []string, into table.Columns) {
	key = key[len(p.prefix):]
	for i, name := range columns {
		_, text := table.Plain(into[name]).(string)
		var part []byte
		switch {
		case i == len(columns)-1:
			part = key
		case !text:
			size := len(table.Sortable(into[name]))
			part, key = key[:size], key[size:]
		case p.joined:
			part, key = key[:len(key)-8], key[len(key)-8:]
		default:
			part, key, _ = bytes.Cut(key, []byte{0})
		}
		switch field := reflect.Indirect(reflect.ValueOf(into[name])); {
		case !field.CanSet():
		case text:
			field.SetString(string(part))
		case field.CanInt():
			field.SetInt(new(big.Int).SetBytes(part).Int64())
		case field.CanUint():
			field.SetUint(new(big.Int).SetBytes(part).Uint64())
		}
	}
}
