package command

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/format/laxjson"
)

const (
	maxCommandIDLength = 36

	replyShape = `reply is not a JSON object like {"id":"…","status":"succeeded"}`
)

// ParseReply reads a device's reply, and keeps no reference to payload. The caller adds the device and the lease.
func ParseReply(payload []byte) (r Receipt, err error) {
	payload, valid := laxjson.Mend(payload)
	if !valid {
		return r, fleet.Invalidf("%s: %v", replyShape, json.Unmarshal(payload, new(any)))
	}
	object, ok := strings.CutPrefix(laxjson.SkipSpace(strings.ToValidUTF8(string(payload), "\uFFFD")), "{")
	if !ok {
		return r, fleet.Invalidf("%s: it is %.40q", replyShape, payload)
	}
	// json.Unmarshal would take a sixth of a large broadcast's time.
	for name, value := range laxjson.Members(object) {
		if value == "null" {
			continue
		}
		value = strings.ReplaceAll(value, laxjson.NoNumber, `"NaN"`)
		switch strings.ToLower(laxjson.PlainName(name)) {
		case "id":
			r.CommandID = laxjson.Unpadded(value)
		case "status":
			r.State = DeliveryState(strings.ToLower(laxjson.Unpadded(value)))
		case "reason":
			r.Remark.Reason = fleet.Printable(laxjson.Unquote(value), fleet.MaxReasonLength)
		case "result":
			var compact bytes.Buffer
			_ = json.Compact(&compact, []byte(value)) // known to be valid
			r.Remark.Result = compact.Bytes()
		}
	}

	switch {
	case r.CommandID == "" || r.CommandID != fleet.Printable(r.CommandID, maxCommandIDLength):
		return Receipt{}, fleet.Invalidf("reply's id is %.40q; copy the id of the command", r.CommandID)
	case !r.State.IsReply():
		return Receipt{}, fleet.Invalidf("reply's status is %.40q; use running, succeeded, failed or declined", r.State)
	case fleet.JSONDepth(r.Remark.Result) > fleet.MaxJSONDepth:
		return Receipt{}, fleet.Invalidf("reply's result nests more than %d levels deep", fleet.MaxJSONDepth)
	}
	return r, nil
}
