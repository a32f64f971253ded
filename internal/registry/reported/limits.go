package reported

import (
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// MaxNameBytes and MaxValueBytes bound one field.
	MaxNameBytes  = 128
	MaxValueBytes = 1024

	// A device is sure of ownBytes, whatever the others do. It may have up to maxDeviceBytes
	// while its page is under maxPageBytes, which is what bounds the fleet.
	ownBytes       = 2 << 10
	maxDeviceBytes = 8 << 10
	maxPageBytes   = PageSize * ownBytes

	// A field counts as fieldBytes, its name and its text.
	fieldBytes  = 32
	columnBytes = 256

	maxDrops = 8
)

// A Reason says why a field is not kept.
type Reason string

// The reasons.
const (
	NameTooLong   Reason = "name_too_long"
	ValueTooLarge Reason = "value_too_large"
	NoRoom        Reason = "too_many_fields"
)

// A Drop is a field that was reported, and is in the stored readings only.
type Drop struct {
	Field  string
	Reason Reason
}

// usage counts the bytes of a page, and of each of its rows.
type usage struct {
	page int
	rows [PageSize]uint16
	// restoring lifts the page's bound, so that what was kept stays kept in whatever order it is read back.
	restoring bool
}

// grow adds to a row's bytes, if there is room.
func (u *usage) grow(r row, bytes int) bool {
	next := int(u.rows[r]) + bytes
	if bytes > 0 && next > ownBytes && (next > maxDeviceBytes || u.page+bytes > maxPageBytes && !u.restoring) {
		return false
	}
	u.rows[r], u.page = uint16(next), u.page+bytes
	return true
}

// drop notes the first few of the fields that a row has no cell for.
func (p *page) drop(r row, name string, why Reason) {
	if len(p.dropped[r]) == maxDrops {
		return
	}
	if why == NameTooLong {
		name = fleet.Printable(name, MaxNameBytes)
	}
	if !slices.Contains(p.dropped[r], Drop{name, why}) {
		p.dropped[r] = append(p.dropped[r], Drop{strings.Clone(name), why})
		p.version++
	}
}

func (p *page) undrop(r row, name string) {
	if drops := p.dropped[r]; drops != nil {
		p.dropped[r] = slices.DeleteFunc(drops, func(d Drop) bool { return d.Field == name })
	}
}
