package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// These keep a reply well inside the server's packet limit. One past it would
// cost the connection each time that it was sent.
const (
	maxReason = 1 << 10
	maxResult = 128 << 10
)

type status string

const (
	running   status = "running"
	succeeded status = "succeeded"
	failed    status = "failed"
	declined  status = "declined"
)

// An outcome is what a reply says of a command.
type outcome struct {
	Status status          `json:"status"`
	Reason string          `json:"reason,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
}

type reply struct {
	ID string `json:"id"`
	outcome
}

// Decline returns the error with which a handler says that the device could
// obey but will not, as when a resident has opted out.
func Decline(reason string) error { return refusal(reason) }

type refusal string

func (r refusal) Error() string { return string(r) }

func failure(reason string) outcome {
	if len(reason) > maxReason {
		reason = strings.ToValidUTF8(reason[:maxReason], "")
	}
	return outcome{Status: failed, Reason: reason}
}

// outcomeOf turns what a handler returned into its reply.
func outcomeOf(result any, err error) outcome {
	o := outcome{Status: succeeded}
	if err != nil {
		o = failure(err.Error())
	}
	if _, ok := errors.AsType[refusal](err); ok {
		o.Status = declined
	}
	// The command has had its effect, so a bad result does not alter the status.
	if o.Result, err = encodeResult(result); err != nil {
		o.Reason = strings.TrimPrefix(o.Reason+"; result left out: "+err.Error(), "; ")
	}
	return o
}

func encodeResult(result any) (json.RawMessage, error) {
	encoded, err := json.Marshal(result)
	switch {
	case err != nil:
		return nil, err
	case len(encoded) > maxResult:
		return nil, fmt.Errorf("it has %d bytes and the limit is %d", len(encoded), maxResult)
	case string(encoded) == "null":
		return nil, nil
	}
	return encoded, nil
}
