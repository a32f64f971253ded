package main

import (
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/node"
)

type transportFlags struct {
	TLSCert        string            `name:"tls-cert" env:"KINGFLEET_TLS_CERT" placeholder:"FILE" help:"A PEM certificate chain, reloaded when it changes. With it, --http speaks HTTPS."`
	TLSKey         string            `name:"tls-key" env:"KINGFLEET_TLS_KEY" placeholder:"FILE" help:"The certificate's PEM key."`
	MQTTS          string            `name:"mqtts" env:"KINGFLEET_MQTTS" placeholder:"ADDR" help:"The address for MQTT over TLS."`
	AllowPlaintext bool              `env:"KINGFLEET_ALLOW_PLAINTEXT" help:"Let --http, --mqtt and --peer listen off loopback without TLS."`
	MQTTAdvertised string            `name:"mqtt-advertised" env:"KINGFLEET_MQTT_ADVERTISED" placeholder:"HOST:PORT" help:"Where devices reach this very node. A relayed device is told to go there."`
	Endpoint       map[string]string `env:"KINGFLEET_ENDPOINT" placeholder:"NAME=URL" help:"What provisioned devices are told for mqtt, mqtts, websocket or http, as behind a load balancer."`
	ReportInterval time.Duration     `env:"KINGFLEET_REPORT_INTERVAL" default:"10m" help:"How often provisioned devices are told to report."`
	ActivationTTL  time.Duration     `name:"activation-ttl" env:"KINGFLEET_ACTIVATION_TTL" default:"15m" help:"How long an activation code waits to be entered."`
}

func (f transportFlags) config() node.Transports {
	return node.Transports{
		TLSCert: f.TLSCert, TLSKey: f.TLSKey, MQTTS: f.MQTTS, AllowPlaintext: f.AllowPlaintext,
		MQTTAdvertised: f.MQTTAdvertised, Endpoints: f.Endpoint, ReportInterval: f.ReportInterval, ActivationTTL: f.ActivationTTL,
	}
}
