package bolt

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// maxInlineList is the longest list of devices that stays in its command's target.
const maxInlineList = 64

// A commandValue is a record as it is stored. A long list of devices comes last, on a line
// of its own, so that the rest can be read and changed without decoding it.
type commandValue struct {
	command.Record
	Listed []string `json:"listed"`
}

const listOpening = "\n,\"listed\":"

func (v *commandValue) whole() *command.Record {
	if v.Listed != nil {
		v.Target.Devices = v.Listed
	}
	return &v.Record
}

// cutList splits a value before its list, if it has one.
func cutList(value []byte) (head, list []byte) {
	if end := bytes.IndexByte(value, '\n'); end >= 0 && end < len(value)-1 {
		return append(value[:end:end], '}'), value[end:]
	}
	return value, nil
}

// encodeCommand takes the list of an abridged record from its stored value.
func encodeCommand(record command.Record, stored []byte) ([]byte, error) {
	var list []byte
	if record.Abridged() {
		_, list = cutList(stored)
	} else if len(record.Target.Devices) > maxInlineList {
		ids, _ := json.Marshal(record.Target.Devices) // strings always encode
		list, record.Target.Devices = slices.Concat([]byte(listOpening), ids, []byte("}")), []string{}
	}
	encoded, err := table.Encode(&record) // params stay byte for byte
	if err != nil || list == nil {
		return encoded, err
	}
	return append(bytes.TrimSuffix(encoded, []byte("}\n")), list...), nil
}
