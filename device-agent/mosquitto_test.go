package agent_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	agent "github.com/kingfleet/kingfleet/device-agent"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// TestMain lets the test binary be a device, so that a test can kill it.
func TestMain(m *testing.M) {
	server := os.Getenv("TEST_DEVICE_SERVER")
	if server == "" {
		os.Exit(m.Run())
	}
	a := agent.New(agent.Config{
		Server: server, ID: "d", Key: "key", Journal: os.Getenv("TEST_DEVICE_JOURNAL"),
		OnConnect: func() { fmt.Println("subscribed") },
		Log:       slog.New(slog.NewTextHandler(os.Stdout, nil)),
	})
	a.Handle("hang", func(ctx context.Context, _ agent.Command) (any, error) {
		fmt.Println("hanging")
		return nil, pause(ctx, time.Hour)
	})
	a.HandleTimed("shed", agent.Timed{
		Begin: func(context.Context, agent.Command) { fmt.Println("shedding") },
		End:   func(context.Context, agent.Command) { fmt.Println("released") },
	})
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends with the parent
		cancel()
	}()
	fmt.Println(a.Run(ctx))
}

type device struct {
	t      *testing.T
	cmd    *exec.Cmd
	output *bufio.Scanner
}

func startDevice(t *testing.T, server, journal string) *device {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Env = append(os.Environ(), "TEST_DEVICE_SERVER="+server, "TEST_DEVICE_JOURNAL="+journal)
	_, _ = cmd.StdinPipe() // these fail only if called twice or late
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	d := &device{t, cmd, bufio.NewScanner(stdout)}
	t.Cleanup(func() { d.kill(); cancel() })
	return d
}

func (d *device) kill() { _, _ = d.cmd.Process.Kill(), d.cmd.Wait() }

// await reads the device's output until each of the texts has appeared.
func (d *device) await(texts ...string) {
	d.t.Helper()
	for len(texts) > 0 {
		if !d.output.Scan() {
			d.t.Fatalf("the device never printed %q", texts)
		}
		texts = slices.DeleteFunc(texts, func(s string) bool { return strings.Contains(d.output.Text(), s) })
	}
}

func TestDeviceSurvivesSIGKILLAndACutLink(t *testing.T) {
	broker, journal := testbed.Mosquitto(t), filepath.Join(t.TempDir(), "journal.db")
	server, link := testbed.NewStandIn(t, broker), testbed.Proxy(t, broker)
	awaitReply := func(want string) {
		t.Helper()
		testbed.Eventually(t, want, func() bool { return slices.Contains(server.Received("d", "replies"), want) })
	}

	d := startDevice(t, link.Addr, journal)
	d.await("subscribed")
	server.Command("d", `{"id":"a","seq":1,"name":"hang"}`)
	server.Command("d", `{"id":"b","seq":2,"name":"shed","ends_at":"2200-01-01T00:00:00Z"}`)
	d.await("hanging", "shedding")
	d.kill()

	link.Cut()
	d = startDevice(t, link.Addr, journal)
	d.await("shedding", "not connected")
	link.Restore()
	d.await("subscribed")
	awaitReply(`{"id":"a","status":"failed","reason":"interrupted"}`)
	awaitReply(`{"id":"b","status":"succeeded"}`)
	server.Command("d", `{"id":"c","seq":3,"name":"restore","params":{"resume_within":"0s"}}`)
	d.await("released")
}

func TestRefusedLoginIsLoggedWithTheFix(t *testing.T) {
	startDevice(t, testbed.Mosquitto(t, "allow_anonymous false"), "").await("check the id and key")
}
