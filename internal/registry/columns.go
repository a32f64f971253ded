package registry

import (
	"iter"
	"maps"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/query"
)

// maxColumnValues is the most that a column tells apart. A field with more, such as a
// serial number, would cost as much memory as the devices, and is read from each of them.
const maxColumnValues = 8192

// A column has the enrolled devices by their value of one field, so that a query
// is put once to each value rather than to each device.
type column struct {
	all     *roaring.Bitmap
	byValue map[query.Value]*roaring.Bitmap // nil once there have been too many
}

// columns holds none that is empty.
type columns map[query.Field]*column

func cellsOf(d *device.Device) iter.Seq2[query.Field, query.Value] {
	return func(yield func(query.Field, query.Value) bool) {
		for _, field := range ownFields {
			if !field.shared {
				continue
			}
			if value := field.of(d); value.Kind != query.Missing && !yield(query.Field{Name: field.name}, value) {
				return
			}
		}
		for _, name := range d.Tags {
			if !yield(query.Tags, query.TextOf(name)) {
				return
			}
		}
		for name, text := range d.Attributes {
			if text != "" && !yield(query.Field{Scope: query.Attributes, Name: name}, query.TextOf(text)) {
				return
			}
		}
	}
}

func (cs columns) add(d *device.Device) {
	for field, value := range cellsOf(d) {
		c := cs[field]
		if c == nil {
			c = &column{roaring.New(), make(map[query.Value]*roaring.Bitmap)}
			cs[field] = c
		}
		c.all.Add(d.Number)
		switch devices := c.byValue[value]; {
		case devices != nil:
			devices.Add(d.Number)
		case c.byValue == nil || len(c.byValue) == maxColumnValues:
			c.byValue = nil
		default:
			c.byValue[value] = roaring.BitmapOf(d.Number)
		}
	}
}

func (cs columns) remove(d *device.Device) {
	for field, value := range cellsOf(d) {
		c := cs[field]
		if c == nil {
			continue
		}
		if devices := c.byValue[value]; devices != nil && devices.CheckedRemove(d.Number) && devices.IsEmpty() {
			delete(c.byValue, value)
		}
		if c.all.CheckedRemove(d.Number) && c.all.IsEmpty() {
			delete(cs, field)
		}
	}
}

func (cs columns) clone() columns {
	clone := make(columns, len(cs))
	for field, c := range cs {
		clone[field] = &column{c.all.Clone(), maps.Clone(c.byValue)}
		for value, devices := range c.byValue {
			clone[field].byValue[value] = devices.Clone()
		}
	}
	return clone
}
