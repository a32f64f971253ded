package fleet

import (
	"bytes"
	"encoding/json"
)

const (
	maxCommandIDLength = 36
	maxReasonLength    = 1024
)

// ParseReply reads a device's reply. The caller adds the device and the lease.
func ParseReply(payload []byte) (Receipt, error) {
	var reply struct {
		ID     string        `json:"id"`
		Status DeliveryState `json:"status"`
		Remark
	}
	switch err := json.Unmarshal(payload, &reply); {
	case err != nil:
		return Receipt{}, Invalidf(`reply is not a JSON object like {"id":"…","status":"succeeded"}: %v`, err)
	case reply.ID == "" || reply.ID != Printable(reply.ID, maxCommandIDLength):
		return Receipt{}, Invalidf("reply's id is %.40q; copy the id of the command", reply.ID)
	case !reply.Status.IsReply():
		return Receipt{}, Invalidf("reply's status is %.40q; use running, succeeded, failed or declined", reply.Status)
	case JSONDepth(reply.Result) > MaxJSONDepth:
		return Receipt{}, Invalidf("reply's result nests more than %d levels deep", MaxJSONDepth)
	}

	receipt := Receipt{CommandID: reply.ID, State: reply.Status}
	receipt.Remark.Reason = Printable(reply.Reason, maxReasonLength)
	if len(reply.Result) > 0 && string(reply.Result) != "null" {
		var compact bytes.Buffer
		_ = json.Compact(&compact, reply.Result) // it has been parsed once already
		receipt.Remark.Result = bytes.ToValidUTF8(compact.Bytes(), []byte("\uFFFD"))
	}
	return receipt, nil
}
