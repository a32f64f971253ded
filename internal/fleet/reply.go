package fleet

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/kingfleet/kingfleet/internal/laxjson"
)

const (
	maxCommandIDLength = 36
	maxReasonLength    = 1024

	replyShape = `reply is not a JSON object like {"id":"…","status":"succeeded"}`
)

// ParseReply reads a device's reply, and keeps no reference to payload. The caller adds the device and the lease.
func ParseReply(payload []byte) (r Receipt, err error) {
	payload, valid := laxjson.Mend(payload)
	if !valid {
		return r, Invalidf("%s: %v", replyShape, json.Unmarshal(payload, new(any)))
	}
	object, ok := strings.CutPrefix(skipSpace(strings.ToValidUTF8(string(payload), "\uFFFD")), "{")
	if !ok {
		return r, Invalidf("%s: it is %.40q", replyShape, payload)
	}
	// json.Unmarshal would take a sixth of a large broadcast's time.
	for name, value := range members(object) {
		if value == "null" {
			continue
		}
		value = strings.ReplaceAll(value, laxjson.NoNumber, `"NaN"`)
		switch strings.ToLower(plainName(name)) {
		case "id":
			r.CommandID = unpadded(value)
		case "status":
			r.State = DeliveryState(strings.ToLower(unpadded(value)))
		case "reason":
			r.Remark.Reason = Printable(unquote(value), maxReasonLength)
		case "result":
			var compact bytes.Buffer
			_ = json.Compact(&compact, []byte(value)) // known to be valid
			r.Remark.Result = compact.Bytes()
		}
	}

	switch {
	case r.CommandID == "" || r.CommandID != Printable(r.CommandID, maxCommandIDLength):
		return Receipt{}, Invalidf("reply's id is %.40q; copy the id of the command", r.CommandID)
	case !r.State.IsReply():
		return Receipt{}, Invalidf("reply's status is %.40q; use running, succeeded, failed or declined", r.State)
	case JSONDepth(r.Remark.Result) > MaxJSONDepth:
		return Receipt{}, Invalidf("reply's result nests more than %d levels deep", MaxJSONDepth)
	}
	return r, nil
}
