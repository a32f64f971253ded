package gateway

import (
	"strings"
	"testing"
)

func TestBadConfigIsRefusedWithItsCause(t *testing.T) {
	for cause, spoil := range map[string]func(*Config){
		"has no key; use":        func(c *Config) { c.Key = "" },
		"has no devices":         func(c *Config) { c.Devices = nil },
		"would let anyone":       func(c *Config) { c.CoAP = ":5683" },
		"plain CoAP is off":      func(c *Config) { c.CoAP = "" },
		"DTLS is off":            func(c *Config) { c.Devices[0].Key = "secret" },
		"listed twice":           func(c *Config) { c.Devices = append(c.Devices, c.Devices...) },
		"give at most 64":        func(c *Config) { c.Devices[0].Key = strings.Repeat("k", 65) },
		"give it 65536 or more":  func(c *Config) { c.BufferBytes = 1 },
		"such as 127.0.0.1:5683": func(c *Config) { c.CoAP = "5683" },
	} {
		config := Config{ID: "gw", Key: "key", Devices: []Device{{ID: "d"}}, CoAP: "127.0.0.1:5683", Buffer: "b.db", BufferBytes: defaultBufferBytes}
		spoil(&config)
		if err := config.check(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got error %v, want %q", err, cause)
		}
	}
}
