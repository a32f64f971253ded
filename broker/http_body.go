package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/budget"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

var errBodyCutShort = api.NewProblem(http.StatusRequestTimeout, "the body did not arrive whole; send it again")

// reserveBody waits until the node has room for a body that is over a connection's own share.
func (b *Broker) reserveBody(r *request) (budget.Grant, error) {
	size := r.ContentLength
	if size < 0 { // it is chunked, and only its beginning can tell
		r.timeBody()
		var err error
		if r.body, err = io.ReadAll(io.LimitReader(r.Body, ownShare+1)); err != nil {
			return budget.Grant{}, errBodyCutShort
		}
		if size = int64(len(r.body)); size > ownShare {
			size = maxPacketBytes
		}
	}
	if size <= ownShare {
		return budget.Grant{}, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), maxPaceWait)
	defer cancel()
	room, err := b.arriving.Take(ctx, r.device.ScaleUnit, int(min(size, maxPacketBytes)))
	if err != nil {
		r.timeBody()
		_, _ = io.CopyN(io.Discard, r.Body, maxPacketBytes) // or the client may meet a reset before the answer
		return room, fleet.OverLimitf("many devices are sending large bodies; send this one again shortly")
	}
	return room, nil
}

func (r *request) timeBody() {
	_ = http.NewResponseController(r.w).SetReadDeadline(time.Now().Add(bodyTimeout)) // every real connection takes one
}

// readThen reads the body, or the rest of it.
func (r *request) readThen(limit int64, handle handler) error {
	r.timeBody()
	body := bytes.NewBuffer(r.body)
	if r.ContentLength > 0 {
		body.Grow(int(min(r.ContentLength, limit)) + bytes.MinRead)
	}
	_, err := body.ReadFrom(http.MaxBytesReader(r.w, r.Body, limit-int64(len(r.body))))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return api.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d KiB; send less at a time", limit>>10))
	}
	if err != nil {
		return errBodyCutShort
	}
	r.body = body.Bytes()
	_ = http.NewResponseController(r.w).SetReadDeadline(time.Time{}) // one that stayed would cancel a long poll
	return handle(r)
}
