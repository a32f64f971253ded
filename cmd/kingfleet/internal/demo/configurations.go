package demo

import (
	"cmp"
	"context"
	_ "embed"
	"net/http"
	"strings"
	"time"

	sim "github.com/kingfleet/kingfleet/firmware-sim"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/format/fleetfile"
)

//go:embed fleet.yaml
var exampleFleet string

// These lists differ in length, so that each model has every version.
var (
	models   = []string{"X200", "X300", "Breeze"}
	versions = []string{"2.9", "2.10", "2.11", "2.8", "2.11"}
)

func firmwareOf(devices []sim.Credential) map[string]string {
	firmware := make(map[string]string, len(devices))
	for i, device := range devices {
		firmware[device.ID] = versions[i%len(versions)]
	}
	return firmware
}

// addConfigurations creates the example groups and configurations, apart from those that an earlier demo has left.
func addConfigurations(ctx context.Context, client *api.Client) error {
	file, err := fleetfile.Read(strings.NewReader(exampleFleet))
	for _, g := range file.Groups {
		err = cmp.Or(err, putIfMissing(ctx, client, api.Path("/groups", g.Name), api.GroupDefinition{Where: g.Where, Description: g.Description}))
	}
	for _, c := range file.Configurations {
		err = cmp.Or(err, putIfMissing(ctx, client, api.Path("/configurations", c.Name), api.ShowConfigurationSpec(c.Spec)))
	}
	return err
}

// putIfMissing waits for the first readings, since a query may name only a field that some device has reported.
func putIfMissing(ctx context.Context, client *api.Client, path string, body any) error {
	const patience, pause = time.Minute, 100 * time.Millisecond
	if _, err := api.Get[struct{}](ctx, client, path); !refusedWith(err, http.StatusNotFound) {
		return err
	}
	for giveUp := time.Now().Add(patience); ; {
		_, err := api.Call[struct{}](ctx, client, http.MethodPut, path, body)
		if !refusedWith(err, http.StatusUnprocessableEntity) || time.Now().After(giveUp) || !background.Sleep(ctx, pause, nil) {
			return err
		}
	}
}
