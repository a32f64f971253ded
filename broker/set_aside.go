package broker

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
)

const (
	alertUnstorable alert.Kind = "unstorable"

	maxAlertExcerpt = 1024
)

// setAside tells staff of what a device sent and the store will never take. It may then be
// acknowledged, or it would come again for ever, and hold up all that is behind it.
func (b *Broker) setAside(ctx context.Context, device fleet.DeviceNumber, what string, cause error) error {
	id := b.config.Registry.At(device).ID
	incident := alert.Alert{Kind: alertUnstorable, Device: id}.Incident(time.Now(), "a message was set aside, and is in the server's log (%s): %s",
		fleet.Printable(cause.Error(), maxAlertExcerpt), fleet.Printable(what, maxAlertExcerpt))
	if err := b.config.Store.RaiseAlert(ctx, incident); err != nil {
		return err
	}
	b.config.Log.Error("set aside a message that cannot be stored", "device", id, "message", what, "error", cause)
	b.reportUnreadable(device, incident.Message)
	return nil
}
