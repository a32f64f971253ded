// Package testbed runs real servers on loopback for tests and demonstrations.
//
// A function that takes a [testing.TB] stops what it started when the test ends, and fails the
// test if the server is not installed. The Launch functions do the same work for a program. On
// Linux a server also dies with the process that started it.
package testbed

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// patience is long enough for a very busy machine. Only a failing test waits it out.
const patience = 90 * time.Second

// Eventually waits until done reports true, and fails the test if it never does.
// what completes the sentence "gave up waiting for".
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !poll(done) {
		t.Fatalf("gave up waiting for %s after %v", what, patience)
	}
}

func poll(done func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// These ports lie below the range that the kernel hands out, so that no other socket takes a
// server's port while it restarts.
const firstPort, portCount = 10000, 22000

var (
	portOffset = rand.IntN(portCount) // keeps test processes apart
	portsTried atomic.Int32
)

// FreeAddr returns a loopback host:port that nothing listens on, a different one at each call.
func FreeAddr(t testing.TB) string {
	t.Helper()
	addr, err := FindFreeAddr()
	must(t, err)
	return addr
}

// FindFreeAddr is [FreeAddr] for a program.
func FindFreeAddr() (string, error) {
	for range portCount {
		port := firstPort + (portOffset+int(portsTried.Add(1)))%portCount
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		if listener, err := net.Listen("tcp", addr); err == nil {
			return addr, listener.Close()
		}
	}
	return "", errors.New("cannot listen on any port of 127.0.0.1")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
