package table

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"time"
)

// Columns are, by name, what a record is found and ordered by: text, bools, times, and whole numbers
// from 0 up. Give a field by its pointer, so that it can be read back, and what is computed by its value.
type Columns map[string]any

// A Key has a value for each column of a table's key, or of an index.
type Key []any

// Of returns the present values of some columns.
func (c Columns) Of(names []string) Key {
	key := make(Key, len(names))
	for i, name := range names {
		key[i] = Plain(c[name])
	}
	return key
}

// Plain returns a column's value as a string, bool, time.Time, uint32 or int64.
func Plain(column any) any {
	switch v := reflect.Indirect(reflect.ValueOf(column)); {
	case v.Kind() == reflect.String:
		return v.String()
	case v.Kind() == reflect.Uint32:
		return uint32(v.Uint())
	case v.CanUint():
		return int64(v.Uint())
	case v.CanInt():
		return v.Int()
	default:
		return v.Interface()
	}
}

// Sortable returns bytes that sort as the column's values do. Times before 1970 all come first.
func Sortable(column any) []byte {
	switch v := Plain(column).(type) {
	case string:
		return []byte(v)
	case bool:
		return strconv.AppendBool(nil, v)
	case time.Time:
		return Sortable(max(0, v.Sub(time.Unix(0, 0))))
	case uint32:
		return binary.BigEndian.AppendUint32(nil, v)
	case int64:
		return binary.BigEndian.AppendUint64(nil, uint64(v))
	}
	panic(fmt.Sprintf("a column cannot be a %T", column))
}

// isNull reports whether a column is the zero time, which like SQL's null meets no condition.
func isNull(column any) bool {
	t, isTime := Plain(column).(time.Time)
	return isTime && t.IsZero()
}

// Encode returns a value as it is stored. It keeps embedded JSON byte for byte, where json.Marshal would escape its HTML.
func Encode(value any) ([]byte, error) {
	if raw, ok := value.(*[]byte); ok {
		return *raw, nil
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return encoded.Bytes(), err
}

// Decode undoes Encode, and keeps no reference to the bytes.
func Decode(encoded []byte, value any) error {
	if raw, ok := value.(*[]byte); ok {
		*raw = bytes.Clone(encoded)
		return nil
	}
	return json.Unmarshal(encoded, value)
}
