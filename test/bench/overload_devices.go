package main

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// readers is how many people ask at once.
const readers = 30

// handshakes has every device connect over TLS at the same moment, and try again if it is turned away.
func (t *trial) handshakes(ctx context.Context) (string, error) {
	key, keyErr := rsa.GenerateKey(rand.Reader, 2048)
	addr, addrErr := testbed.FindFreeAddr()
	if err := errors.Join(keyErr, addrErr); err != nil {
		return "", err
	}
	t.certificate = filepath.Join(t.rig.dir, "rsa.pem")
	trust, err := testbed.WriteCertificateOf(key, t.certificate)
	if err != nil {
		return "", err
	}
	trust.CurvePreferences = []tls.CurveID{tls.X25519}
	http.DefaultTransport.(*http.Transport).TLSClientConfig = trust.Clone()
	http.DefaultTransport.(*http.Transport).TLSClientConfig.NextProtos = []string{"h2", "http/1.1"}

	devices := min(t.scaled(8000), maxSockets)
	if err := t.serve(ctx, devices, "--mqtts", addr, "--tls-cert", t.certificate, "--tls-key", t.certificate); err != nil {
		return "", err
	}
	t.server.endpoint = endpoint{addr, trust}
	logins := t.take(devices)
	var retries atomic.Int64
	err = t.measure(ctx, func() error {
		c, err := gatherAtOnce(devices, logins, func(l login, filters []string) (k *link, err error) {
			err = until(ctx, l.id+" to log in", func() (bool, error) {
				if k, err = t.server.dial(l, 1, filters...); err != nil {
					retries.Add(1)
				}
				return err == nil, t.server.failure()
			})
			return k, err
		})
		t.rig.atReset(c.disperse)
		return err
	})
	return fmt.Sprintf("%d logged in, with %d retries", devices, retries.Load()), err
}

// noise returns text that hardly compresses.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()[:size]
}

// connectModest connects devices that, like real ones, cannot hand much to their kernel at once.
func (t *trial) connectModest(count int) (*crowd, error) {
	c, err := t.connect(count)
	for i := 0; i < count && err == nil; i++ {
		err = c.links[i].socket.(*net.TCPConn).SetWriteBuffer(16 << 10)
	}
	return c, err
}

// largeReplies has devices all reply at once. Past maxSockets, they answer several commands.
func largeReplies(count, size int) func(*trial, context.Context) (string, error) {
	return func(t *trial, ctx context.Context) (string, error) {
		replies := t.scaled(count)
		devices := min(replies, maxSockets)
		if err := t.serve(ctx, devices); err != nil {
			return "", err
		}
		c, err := t.connectModest(devices)
		if err != nil {
			return "", err
		}
		c.largeEnding = fmt.Appendf(nil, `,"status":"succeeded","result":%q}`, noise(size))
		c.largeReplies.Store(int64(replies))
		var sent []api.Command
		err = t.measure(ctx, func() error {
			for len(sent)*devices < replies {
				command, err := api.Post[api.Command](ctx, t.server.api, "/commands", api.CommandRequest{Name: command.ReportState, Target: api.Target{All: true}})
				if err != nil {
					return err
				}
				sent = append(sent, command)
			}
			return t.await(ctx, "the replies to be acknowledged", &c.replies, len(sent)*devices)
		})
		if err != nil {
			return "", err
		}
		for _, cmd := range sent {
			if cmd, err = api.Get[api.Command](ctx, t.server.api, api.Path("/commands", cmd.ID)); err != nil || cmd.Counts[command.Succeeded] < devices {
				return "", errors.Join(fmt.Errorf("%d replies were acknowledged, but the counts are %v", devices, cmd.Counts), err)
			}
		}
		return fmt.Sprintf("%d replies of %d bytes stored", replies, size), nil
	}
}

// arrays has a device, or one for each unit of scale, offer millions of empty readings. The
// server paces it, so the row ends after a while, and then asks for a rollup from a restarted server.
func (t *trial) arrays(ctx context.Context) (string, error) {
	const messages, each = 180, 87_000
	devices := t.scaled(1)
	if err := t.serve(ctx, devices, "--rollup-window", "2s"); err != nil {
		return "", err
	}
	c, err := t.connectModest(devices)
	if err != nil {
		return "", err
	}
	array := []byte("[{}" + strings.Repeat(",{}", each-1) + "]")
	err = t.measure(ctx, func() error {
		for _, k := range c.links {
			go func() {
				for sent := 0; sent < messages && k.publishReadings(array) == nil; {
					sent++
				}
			}()
		}
		time.Sleep(t.For)
		return errors.Join(t.await(ctx, "the first arrays to be stored", &c.readings, devices), t.awaitRollup(ctx))
	})
	if err == nil {
		_, err = t.server.crash()
	}
	if err != nil {
		return "", err
	}
	defer t.followMemory()()
	_, err = t.server.api.Load(ctx, api.Group{})
	return fmt.Sprintf("%d of %d messages acknowledged; restarted", c.readings.count.Load(), devices*messages), errors.Join(err, t.awaitRollup(ctx))
}

func (t *trial) awaitRollup(ctx context.Context) error {
	return until(ctx, "a rollup", func() (bool, error) {
		rollups, err := api.Collect(t.server.api.Rollups(ctx, api.Group{}, api.Period{}), 1)
		return len(rollups) > 0, err
	})
}

// largeReadings stores large readings, and then has many people ask for one each.
func (t *trial) largeReadings(ctx context.Context) (string, error) {
	const devices, size = 1000, 4000
	if err := t.serve(ctx, devices); err != nil {
		return "", err
	}
	c, err := t.connectModest(devices)
	if err != nil {
		return "", err
	}
	each, text := t.scaled(60), noise(devices*size)
	var asking time.Duration
	err = t.measure(ctx, func() (err error) {
		var sending errgroup.Group
		for i, k := range c.links {
			sending.Go(func() (err error) {
				for n := 0; n < each && err == nil; n++ {
					start := (i + n*n) % devices * size
					err = k.publishReadings(fmt.Appendf(nil, `{"seq":%d,"text":"%s"}`, n, text[start:start+size-20]))
				}
				return err
			})
		}
		if err := errors.Join(sending.Wait(), t.await(ctx, "the readings to be stored", &c.readings, devices*each)); err != nil {
			return err
		}
		asking, err = t.askAtOnce(ctx, 1, func(i int) string { return "/devices/" + c.links[i].id + "/readings?limit=1" })
		return err
	})
	return fmt.Sprintf("%d readings stored; %d queries at once took %.0f ms", devices*each, readers, milliseconds(asking)), err
}

// askAtOnce has each reader get a list, which must have at least so many items.
func (t *trial) askAtOnce(ctx context.Context, items int, path func(reader int) string) (time.Duration, error) {
	var asking errgroup.Group
	began := time.Now()
	for i := range readers {
		asking.Go(func() error {
			page, err := api.Call[api.Page[struct{}]](ctx, t.server.api, http.MethodGet, path(i), nil)
			if err == nil && len(page.Items) < items {
				err = fmt.Errorf("%s has %d items", path(i), len(page.Items))
			}
			return err
		})
	}
	err := asking.Wait()
	return time.Since(began), err
}
