package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

// From RFC 8628, sections 3.2 to 3.5.
const (
	deviceCodeGrant     = "urn:ietf:params:oauth:grant-type:device_code"
	defaultPollInterval = 5 * time.Second
	slowDownStep        = 5 * time.Second
)

var errCodeExpired = errors.New("the activation code has expired")

// An Activation is what a device shows to the person who is to activate it.
type Activation struct {
	Code        string // to be entered at URL
	URL         string
	CompleteURL string // holds the code too, as for a QR code; may be empty
}

// Claim provisions a device that is on the allow list, with its factory secret.
// It needs the ID, API and Document of config, which is then ready for [New].
//
// If the document is already stored, Claim returns it at once, so firmware may
// call it at every start. It outlasts an unreachable server, until ctx ends. A
// refusal is an error.
func Claim(ctx context.Context, config Config, secret string) (Document, error) {
	return provision(config, func(api *api) (d storedDocument, err error) {
		err = api.persist(ctx, "claim the device", func() error {
			return api.post(ctx, "provision", credentials{}, map[string]string{"id": config.ID, "secret": secret}, &d)
		})
		return d, err
	})
}

// Activate is [Claim] for a device that has no secret. It calls show with a code,
// and waits for a person to enter it. When a code expires, it shows a new one.
func Activate(ctx context.Context, config Config, show func(Activation)) (Document, error) {
	return provision(config, func(api *api) (storedDocument, error) {
		for {
			if d, err := activate(ctx, api, config.ID, show); !errors.Is(err, errCodeExpired) {
				return d, err
			}
		}
	})
}

func provision(config Config, obtain func(*api) (storedDocument, error)) (Document, error) {
	if err := uplink.CheckID("device", config.ID); err != nil {
		return Document{}, err
	}
	d, err := readDocument(config)
	if !errors.Is(err, fs.ErrNotExist) {
		return d.public(), err
	}
	if server, err := uplink.ParseAddress(config.Server); config.API == "" && err == nil && uplink.IsHTTP(server) {
		config.API = config.Server
	}
	api, err := newAPI(config.withDefaults(), config.API)
	if err != nil {
		return Document{}, err
	}
	defer api.client.CloseIdleConnections()
	err = replaceDocument(config.Document, func() (storedDocument, error) {
		if d, err = obtain(api); err != nil {
			return d, err
		}
		if err := d.check(config.ID); err != nil {
			return d, fmt.Errorf("the server's configuration document: %w; check that %s is Kingfleet", err, config.API)
		}
		return d, nil
	})
	return d.public(), err
}

// activate shows one code, and polls until it is entered or expires.
func activate(ctx context.Context, api *api, id string, show func(Activation)) (d storedDocument, err error) {
	var grant struct {
		DeviceCode  string `json:"device_code"`
		UserCode    string `json:"user_code"`
		URL         string `json:"verification_uri"`
		CompleteURL string `json:"verification_uri_complete"`
		Interval    uint16 `json:"interval"`
	}
	err = api.persist(ctx, "ask for an activation code", func() error {
		return api.post(ctx, "activation", credentials{}, map[string]string{"client_id": id}, &grant)
	})
	if err != nil {
		return d, err
	}
	show(Activation{Code: grant.UserCode, URL: grant.URL, CompleteURL: grant.CompleteURL})

	interval := time.Duration(grant.Interval) * time.Second
	if interval == 0 {
		interval = defaultPollInterval
	}
	request := map[string]string{"grant_type": deviceCodeGrant, "device_code": grant.DeviceCode, "client_id": id}
	for uplink.Sleep(ctx, interval) {
		err := api.post(ctx, "activation/token", credentials{}, request, &d)
		var code string
		if p, ok := errors.AsType[*problem](err); ok {
			code = p.Code
		}
		switch {
		case err == nil:
			return d, nil
		case code == "authorization_pending":
		case code == "expired_token":
			return d, errCodeExpired
		case code == "slow_down" || passing(err):
			interval += slowDownStep
		default:
			return d, fmt.Errorf("activate the device: %w", err)
		}
	}
	return d, ctx.Err()
}
