package postgres

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// nanoTime is a time in a *_ns column. The zero time is null.
type nanoTime time.Time

func (t nanoTime) Int64Value() (pgtype.Int8, error) {
	return pgtype.Int8{Int64: time.Time(t).UnixNano(), Valid: !time.Time(t).IsZero()}, nil
}

func (t *nanoTime) ScanInt64(n pgtype.Int8) error {
	*t = nanoTime{}
	if n.Valid {
		*t = nanoTime(time.Unix(0, n.Int64).UTC())
	}
	return nil
}

// bitmapColumn is a set of devices in a bytea column. Scanning null leaves the set as it is.
type bitmapColumn struct{ set *roaring.Bitmap }

func (c bitmapColumn) BytesValue() ([]byte, error) { return c.set.ToBytes() }

func (c bitmapColumn) ScanBytes(data []byte) error {
	if data == nil {
		return nil
	}
	return c.set.UnmarshalBinary(data)
}

// ledgerColumn and hashColumn are bytea columns too.
type (
	ledgerColumn struct{ ledger *command.Ledger }
	hashColumn   struct{ hash *fleet.KeyHash }
)

func (c ledgerColumn) ScanBytes(data []byte) error {
	return c.ledger.UnmarshalBinary(bytes.Clone(data))
}

func (c hashColumn) BytesValue() ([]byte, error) { return c.hash[:], nil }

func (c hashColumn) ScanBytes(data []byte) error {
	if len(data) != len(c.hash) {
		return fmt.Errorf("key hash has %d bytes, not %d", len(data), len(c.hash))
	}
	copy(c.hash[:], data)
	return nil
}

// fitsText reports whether a text column could take s. PostgreSQL fails a query
// that so much as looks for anything else.
func fitsText(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }

// searchable returns s if a text column could take it, and otherwise text that matches no id or name.
func searchable(s string) string {
	if fitsText(s) {
		return s
	}
	return "\x01"
}
