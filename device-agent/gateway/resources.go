package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plgd-dev/go-coap/v3/message"
	"github.com/plgd-dev/go-coap/v3/message/codes"
	"github.com/plgd-dev/go-coap/v3/mux"

	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

// retryAfter is the seconds for which a device should hold what the buffer cannot take.
const retryAfter = 60

// A refusal is an error with the code that a device is told it under.
type refusal struct {
	code codes.Code
	error
}

func refusef(code codes.Code, format string, args ...any) error {
	return refusal{code, fmt.Errorf(format, args...)}
}

func (g *gateway) handle(w mux.ResponseWriter, r *mux.Message) {
	if r.Code() == codes.Empty || r.Code() >= codes.Created {
		return // no request, but an acknowledgment that came late
	}
	err := g.route(w, r)
	if err == nil {
		return
	}
	code := codes.ServiceUnavailable
	if refused, ok := errors.AsType[refusal](err); ok {
		code = refused.code
	} else {
		w.Message().SetOptionUint32(message.MaxAge, retryAfter)
	}
	// A diagnostic payload has no content format (RFC 7252 §5.5.2).
	w.Message().SetCode(code)
	w.Message().SetBody(strings.NewReader(err.Error()))
}

func (g *gateway) route(w mux.ResponseWriter, r *mux.Message) error {
	path, _ := r.Path()
	levels := strings.Split(strings.TrimPrefix(path, "/"), "/")
	methods := map[string]codes.Code{uplink.Telemetry: codes.POST, uplink.Replies: codes.POST, "commands": codes.GET, "time": codes.GET}
	if len(levels) != 3 || levels[0] != "devices" || methods[levels[2]] == codes.Empty {
		return refusef(codes.NotFound, "use /devices/{id}/telemetry, replies, commands or time")
	}
	d, resource := g.devices[levels[1]], levels[2]
	switch {
	case d == nil || !speaksFor(w.Conn(), d):
		return refusef(codes.Forbidden, "a device may act only as itself, and over DTLS if it has a key")
	case d.refused.Load():
		return refusef(codes.Forbidden, "the server has not assigned this device to this gateway")
	case r.Code() != methods[resource]:
		return refusef(codes.MethodNotAllowed, "use %v", methods[resource])
	case r.Code() == codes.POST:
		return g.post(w, r, d, resource)
	}
	format, err := formatOf(r.Accept())
	if err != nil {
		return refusal{codes.NotAcceptable, err}
	}
	if resource == "commands" {
		return g.getCommands(w, r, d, format)
	}
	body, err := fromJSON(strconv.AppendInt(nil, g.clock.Now().Unix(), 10), format)
	if err != nil {
		return err
	}
	return w.SetResponse(codes.Content, format, bytes.NewReader(body), message.Option{ID: message.MaxAge})
}

// formatOf takes the value of a Content-Format or Accept option.
func formatOf(format message.MediaType, absent error) (message.MediaType, error) {
	switch {
	case absent != nil:
		return message.AppJSON, nil
	case format != message.AppJSON && format != message.AppCBOR:
		return 0, errors.New("use JSON (50) or CBOR (60)")
	}
	return format, nil
}

// post answers once the message is on disk.
func (g *gateway) post(w mux.ResponseWriter, r *mux.Message, d *device, lane string) error {
	format, err := formatOf(r.ContentFormat())
	if err != nil {
		return refusal{codes.UnsupportedMediaType, err}
	}
	payload, err := r.ReadBody()
	if err == nil {
		payload, err = toJSON(payload, format)
	}
	if len(payload) > maxMessageBytes {
		return refusef(codes.RequestEntityTooLarge, "the message has %d bytes as JSON; the most is %d", len(payload), maxMessageBytes)
	}
	var command string
	if err == nil && lane == uplink.Replies {
		command, err = repliedTo(payload)
	} else if err == nil {
		payload, err = stampReadings(payload, g.clock.Now(), func() uint64 { return g.buffer.readings.Add(1) })
	}
	if err != nil {
		return refusal{codes.BadRequest, err}
	}
	if err := g.buffer.add(lane, d.ID, payload); err != nil {
		g.complain.Do(func() { g.log.Error("refusing messages from devices", "error", err) })
		return err
	}
	if command != "" {
		d.settle(command)
	}
	w.Message().SetCode(codes.Changed)
	return nil
}

func (g *gateway) getCommands(w mux.ResponseWriter, r *mux.Message, d *device, format message.MediaType) error {
	if blockOffset(r.Message, message.Block2) > 0 {
		return g.continuedOffer(r.Context(), d).write(w.Message(), format)
	}
	const register = 0
	observe, absent := r.Observe()
	registers := absent == nil && observe == register
	if absent == nil && !registers {
		g.endObservers(func(o *observer) bool { return o.conn == w.Conn() && bytes.Equal(o.token, r.Token()) })
	}
	queries, _ := r.Queries()
	commands := g.offer(r.Context(), d, registers || slices.Contains(queries, "fresh=true"))
	if err := commands.write(w.Message(), format); err != nil || !registers {
		return err
	}
	markAsNotification(w.Message())
	g.observe(d, &observer{conn: w.Conn(), token: r.Token(), format: format}, commands)
	return nil
}
