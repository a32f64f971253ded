package broker

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/service/lockout"
	"github.com/kingfleet/kingfleet/internal/service/provisioning"
)

const (
	deviceCodeGrant    = "urn:ietf:params:oauth:grant-type:device_code"
	activationInterval = 5 * time.Second
)

// Endpoints are the URLs of the ways in. One that is off is empty.
type Endpoints struct {
	MQTT      string `json:"mqtt,omitempty"`
	MQTTS     string `json:"mqtts,omitempty"`
	WebSocket string `json:"websocket,omitempty"`
	HTTP      string `json:"http,omitempty"`
}

// A document is all that a device needs to know.
type document struct {
	ID        string    `json:"id"`
	Key       string    `json:"key"`
	Endpoints Endpoints `json:"endpoints"`
	Topics    struct {
		Commands  string `json:"commands"`
		Replies   string `json:"replies"`
		Telemetry string `json:"telemetry"`
		Time      string `json:"time"`
	} `json:"topics"`
	ScaleUnit      fleet.ScaleUnit `json:"scale_unit"`
	ReportInterval fleet.Duration  `json:"report_interval"`
}

func (b *Broker) document(r *request, device device.Device, key string) document {
	d := document{
		ID: device.ID, Key: key, Endpoints: b.config.Endpoints(r.Host),
		ScaleUnit: device.ScaleUnit, ReportInterval: fleet.Duration(b.config.ReportInterval),
	}
	d.Topics.Commands, d.Topics.Replies = topicOf(d.ID, commandsTopic), topicOf(d.ID, repliesTopic)
	d.Topics.Telemetry, d.Topics.Time = topicOf(d.ID, telemetryTopic), topicOf(d.ID, timeTopic)
	return d
}

func (b *Broker) provision(r *request) error {
	var claim struct {
		ID     string `json:"id"`
		Secret string `json:"secret"`
	}
	if json.Unmarshal(r.body, &claim) != nil || claim.ID == "" || claim.Secret == "" {
		return fleet.Invalidf(`the body is not like {"id":"…","secret":"…"}; send both, as text`)
	}
	dev, key, err := b.config.Provisioning.Claim(r.Context(), claim.ID, claim.Secret, r.address())
	if err != nil {
		if holder := b.config.Registry.Find(claim.ID); holder != nil && errors.Is(err, fleet.ErrConflict) {
			b.traces.Add(holder.Number, device.TraceRefused, "claim from "+r.RemoteAddr+": "+err.Error())
		}
		return err
	}
	return r.answer(http.StatusOK, b.document(r, dev, key))
}

func (r *request) address() netip.Addr {
	from, _ := netip.ParseAddrPort(r.RemoteAddr) // the listener is TCP
	return from.Addr()
}

// A grant holds the parameters of RFC 8628 §3.1 and §3.4. Others are ignored, as RFC 6749 §3.2 asks.
type grant struct {
	Type       string `json:"grant_type"`
	ClientID   string `json:"client_id"`
	DeviceCode string `json:"device_code"`
}

// grant leaves empty what it cannot read, for the caller to refuse.
func (r *request) grant() (g grant) {
	if bytes.HasPrefix(bytes.TrimSpace(r.body), []byte("{")) {
		_ = json.Unmarshal(r.body, &g)
		return g
	}
	form, _ := url.ParseQuery(string(r.body))
	return grant{form.Get("grant_type"), form.Get("client_id"), form.Get("device_code")}
}

// refuseGrant answers as RFC 6749 §5.2 says.
func (r *request) refuseGrant(code, description string) error {
	return r.answer(http.StatusBadRequest, struct {
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}{code, description})
}

func (b *Broker) beginActivation(r *request) error {
	id := r.grant().ClientID
	if device.ValidateID(id) != nil {
		return r.refuseGrant("invalid_request", "client_id must be the device's id: 1 to 128 of A-Z a-z 0-9 . _ : - beginning with a letter or digit")
	}
	if !b.codesByNetwork.Allow(lockout.Network(r.address())) || !b.codes.Allow() {
		return fleet.OverLimitf("too many devices are asking for codes; try again in a moment")
	}
	activation, deviceCode, err := b.config.Provisioning.BeginActivation(r.Context(), id, b.config.ActivationTTL)
	if err != nil {
		return err
	}
	page := b.config.Endpoints(r.Host).HTTP + api.ActivationPath
	return r.answer(http.StatusOK, struct {
		DeviceCode   string          `json:"device_code"`
		UserCode     device.UserCode `json:"user_code"`
		Page         string          `json:"verification_uri"`
		PageWithCode string          `json:"verification_uri_complete"`
		ExpiresIn    int             `json:"expires_in"`
		Interval     int             `json:"interval"`
	}{
		deviceCode, activation.Code, page, page + "?code=" + string(activation.Code),
		int(b.config.ActivationTTL.Seconds()), int(activationInterval.Seconds()),
	})
}

// answerGrant sends the document in the answer of RFC 6749 §5.1, which a stock client requires.
func (b *Broker) answerGrant(r *request, dev device.Device, key string) error {
	token, _, err := dev.IssueToken(dev.KeyCredential(), device.DefaultTokenTTL, "", time.Now())
	if err != nil {
		return err
	}
	r.w.Header().Set("Pragma", "no-cache")
	return r.answer(http.StatusOK, struct {
		document
		AccessToken string `json:"access_token"`
		TokenType   string `json:"token_type"`
		ExpiresIn   int    `json:"expires_in"`
	}{b.document(r, dev, key), token, "Bearer", int(device.DefaultTokenTTL.Seconds())})
}

func (b *Broker) collectActivation(r *request) error {
	g := r.grant()
	switch {
	case g.Type == "" || g.ClientID == "" || g.DeviceCode == "":
		return r.refuseGrant("invalid_request", "send grant_type, device_code and client_id")
	case g.Type != deviceCodeGrant:
		return r.refuseGrant("unsupported_grant_type", "use "+deviceCodeGrant)
	}
	switch device, key, err := b.config.Provisioning.CollectActivation(r.Context(), g.ClientID, g.DeviceCode); {
	case err == nil:
		return b.answerGrant(r, device, key)
	case errors.Is(err, provisioning.ErrActivationPending) && !b.activationPace.Allow(g.DeviceCode):
		return r.refuseGrant("slow_down", "add 5 seconds to the interval")
	case errors.Is(err, provisioning.ErrActivationPending):
		return r.refuseGrant("authorization_pending", err.Error())
	case errors.Is(err, provisioning.ErrActivationDenied):
		return r.refuseGrant("access_denied", err.Error())
	case errors.Is(err, provisioning.ErrActivationExpired):
		return r.refuseGrant("expired_token", err.Error())
	default:
		return err
	}
}
