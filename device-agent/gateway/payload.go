package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/plgd-dev/go-coap/v3/message"

	"github.com/kingfleet/kingfleet/internal/format/laxjson"
)

const (
	maxMessageBytes = 64 << 10 // as JSON, too
	maxReadings     = 256      // in one message
	maxReadingBytes = 4 << 10  // the server's limit, with seq and time
)

// The options are constant and valid, so neither call fails.
var (
	cborDecoder, _ = cbor.DecOptions{DefaultMapType: reflect.TypeFor[map[string]any](), BigIntDec: cbor.BigIntDecodePointer}.DecMode()
	cborEncoder, _ = cbor.CoreDetEncOptions().EncMode()
)

func toJSON(body []byte, format message.MediaType) ([]byte, error) {
	if format == message.AppJSON {
		body, _ = laxjson.Mend(body) // what stays invalid is refused by its reader
		return body, nil
	}
	var value any
	rest, err := cborDecoder.UnmarshalFirst(body, &value)
	if err == nil && len(bytes.Trim(rest, "\x00")) > 0 {
		err = fmt.Errorf("%d bytes follow it", len(rest))
	}
	if err != nil {
		return nil, fmt.Errorf("the payload is not CBOR with text keys: %w", err)
	}
	return marshal(mapLeaves(value, finite))
}

// finite passes on, for the server to flag, a float that JSON has no number for.
func finite(value any) any {
	if v, ok := value.(float64); ok && (math.IsNaN(v) || math.IsInf(v, 0)) {
		return json.RawMessage(laxjson.NoNumber)
	}
	return value
}

// marshal leaves <, > and & as they are, so that a reading does not grow sixfold.
func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

func fromJSON(body []byte, format message.MediaType) ([]byte, error) {
	if format == message.AppJSON {
		return body, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return cborEncoder.Marshal(mapLeaves(value, asNumber))
}

// asNumber keeps whole numbers whole, which CBOR tells from floats.
func asNumber(value any) any {
	v, ok := value.(json.Number)
	if !ok {
		return value
	}
	if whole, err := v.Int64(); err == nil {
		return whole
	}
	if whole, err := strconv.ParseUint(v.String(), 10, 64); err == nil {
		return whole
	}
	fraction, _ := v.Float64() // infinite if out of range
	return fraction
}

// mapLeaves replaces each value that is neither an array nor an object.
func mapLeaves(value any, replace func(any) any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = mapLeaves(v[i], replace)
		}
	case map[string]any:
		for name := range v {
			v[name] = mapLeaves(v[name], replace)
		}
	default:
		return replace(value)
	}
	return value
}

// repliedTo returns the id of the command that a reply is for.
func repliedTo(payload []byte) (string, error) {
	var reply struct {
		ID     string `json:"id"`
		Status string `json:"status"`
		Reason string `json:"reason"` // decoded to check its type
	}
	err := json.Unmarshal(payload, &reply)
	reply.ID, reply.Status = unpadded(reply.ID), strings.ToLower(unpadded(reply.Status))
	switch {
	case err != nil:
		return "", fmt.Errorf(`the reply is not an object like {"id":"…","status":"succeeded"}: %w`, err)
	case reply.ID == "" || len(reply.ID) > 36:
		return "", fmt.Errorf("the reply's id is %.40q; copy the id of the command", reply.ID)
	case !slices.Contains([]string{"running", "succeeded", "failed", "declined"}, reply.Status):
		return "", fmt.Errorf("the reply's status is %.40q; use running, succeeded, failed or declined", reply.Status)
	}
	return reply.ID, nil
}

// unpadded drops what fills a fixed buffer.
func unpadded(text string) string { return strings.Trim(text, " \t\r\n\x00") }

type reading map[string]json.RawMessage

// stampReadings gives each reading a time and a seq if it lacks them. It then keeps
// its time however long it waits, and is stored once however often it is sent.
func stampReadings(payload []byte, now time.Time, nextSeq func() uint64) ([]byte, error) {
	if payload = bytes.TrimSpace(payload); !bytes.HasPrefix(payload, []byte("[")) {
		payload = slices.Concat([]byte("["), payload, []byte("]"))
	}
	var readings []reading
	if json.Unmarshal(payload, &readings) != nil || len(readings) == 0 || slices.ContainsFunc(readings, func(r reading) bool { return r == nil }) {
		return nil, errors.New(`the payload is not a reading like {"temperature":24.5}, or an array of them`)
	}
	if len(readings) > maxReadings {
		return nil, fmt.Errorf("the message has %d readings; send at most %d", len(readings), maxReadings)
	}
	stamped := make([]json.RawMessage, len(readings))
	for i, r := range readings {
		// A millisecond apart, so that two with one seq of the device's stay two.
		r.stamp(now.Add(time.Duration(i)*time.Millisecond), nextSeq)
		stamped[i], _ = marshal(r) // it came from JSON
		if len(stamped[i]) > maxReadingBytes {
			return nil, fmt.Errorf("reading %d has %d bytes as JSON with its seq and time; the most is %d", i+1, len(stamped[i]), maxReadingBytes)
		}
	}
	return marshal(stamped)
}

func (r reading) stamp(now time.Time, nextSeq func() uint64) {
	if r.lacks("time") {
		if age, err := strconv.ParseFloat(strings.Trim(string(r["age"]), `" `), 64); err == nil && math.Abs(age) < math.MaxInt32 {
			now = now.Add(-time.Duration(age * float64(time.Second)))
		}
		r["time"] = strconv.AppendQuote(nil, now.Truncate(time.Millisecond).Format(time.RFC3339Nano))
	}
	if r.lacks("seq") {
		r["seq"] = strconv.AppendUint(nil, nextSeq(), 10)
	}
}

func (r reading) lacks(field string) bool { return r[field] == nil || string(r[field]) == "null" }
