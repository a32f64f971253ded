package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

const adminToken = "token-for-benchmarks"

// A kingfleet is one `kingfleet serve`, with its defaults.
type kingfleet struct {
	*process
	endpoint
	rig  *rig
	api  *api.Client
	args []string

	sheds []api.Command // those sent so far
}

func (r *rig) kingfleet(flags ...string) (*kingfleet, error) {
	dir, err := r.tempDir()
	if err != nil {
		return nil, err
	}
	httpAddr, err := testbed.FindFreeAddr()
	if err != nil {
		return nil, err
	}
	k := &kingfleet{rig: r, api: &api.Client{URL: "http://" + httpAddr, Token: adminToken}}
	if slices.Contains(flags, "--tls-cert") {
		k.api.URL = "https://" + httpAddr
	}
	if k.addr, err = testbed.FindFreeAddr(); err != nil {
		return nil, err
	}
	if !slices.Contains(flags, "--data-dir") {
		flags = append(flags, "--data-dir", dir)
	}
	k.args = slices.Concat([]string{"serve", "--http", httpAddr, "--mqtt", k.addr, "--admin-token", adminToken, "--log-level", "warn"}, flags)
	return k, k.start()
}

// kingfleetOn starts a server on bbolt or on a PostgreSQL of its own.
func (r *rig) kingfleetOn(postgres bool) (*kingfleet, error) {
	if !postgres {
		return r.kingfleet()
	}
	url, err := r.postgres()
	if err != nil {
		return nil, err
	}
	return r.kingfleet("--postgres", url)
}

func storeName(postgres bool) string {
	if postgres {
		return "PostgreSQL"
	}
	return "bbolt"
}

func (k *kingfleet) start() (err error) {
	line := slices.Concat(k.rig.wrapper, []string{k.rig.program}, k.args)
	k.process, err = k.rig.start(exec.Command(line[0], line[1:]...), func() bool { return testbed.Ready(k.api.URL) })
	return err
}

// crash kills the server, and returns how long it takes to be ready again.
func (k *kingfleet) crash() (time.Duration, error) {
	k.kill()
	began := time.Now()
	err := k.start()
	return time.Since(began), err
}

// enroll imports a fleet, with a housing unit for each device and a neighborhood
// for each thousand. With perGateway above 0, the devices are behind gateways.
func (k *kingfleet) enroll(ctx context.Context, size, perGateway int) (logins []login, err error) {
	file := []byte("id,key,gateway,housing_unit,neighborhood,feeder,rated_kw\n")
	for i := range size {
		direct := directLogin(i)
		gateway := ""
		switch {
		case perGateway == 0:
			logins = append(logins, direct)
		case i%perGateway == 0:
			made, err := api.Post[api.KeyedGateway](ctx, k.api, "/gateways", api.GatewayEnrollment{ID: fmt.Sprint("gateway-", len(logins))})
			if err != nil {
				return nil, err
			}
			logins = append(logins, login{id: made.ID, key: made.Key})
			fallthrough
		default:
			last := &logins[len(logins)-1]
			gateway, last.devices = last.id, append(last.devices, direct.id)
		}
		file = fmt.Appendf(file, "%s,%s,%s,home-%d,area-%d,feeder-%d,3.6\n", direct.id, direct.key, gateway, i, i/1000, i/5000)
	}
	_, err = k.api.Import(ctx, api.Import{Name: "fleet.csv", Content: file})
	return logins, err
}

// enrollAndRestart leaves a fresh process, whose memory holds none of the import's garbage.
func (k *kingfleet) enrollAndRestart(ctx context.Context, size, perGateway int) ([]login, error) {
	logins, err := k.enroll(ctx, size, perGateway)
	if err == nil {
		_, err = k.crash()
	}
	return logins, err
}

func directLogin(i int) login {
	id := fmt.Sprintf("ac-%07d", i)
	return login{id: id, key: "key-of-" + id, devices: []string{id}}
}

func (k *kingfleet) send(ctx context.Context, name, device string) error {
	_, err := api.Post[api.Command](ctx, k.api, "/commands", api.CommandRequest{Name: name, Target: api.Target{Device: &device}})
	return err
}

// shed sends the emergency broadcast.
func (k *kingfleet) shed(ctx context.Context) error {
	command, err := api.Post[api.Command](ctx, k.api, "/commands", api.CommandRequest{
		Name:     aircon.Shed,
		Params:   json.RawMessage(`{"target_c":27}`),
		Target:   api.Target{All: true},
		Priority: command.Emergency,
		For:      new(fleet.Duration(2 * time.Hour)),
	})
	k.sheds = append(k.sheds, command)
	return err
}
