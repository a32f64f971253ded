package broker

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	disconnects *prometheus.CounterVec
	relayed     prometheus.Gauge
	readings    prometheus.Counter
	replies     prometheus.Counter
	unreadable  prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, connected func() uint64) metrics {
	register := promauto.With(registerer)
	counter := func(name, help string) prometheus.Counter {
		return register.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	register.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "kingfleet_devices_connected", Help: "Devices that this node serves."},
		func() float64 { return float64(connected()) },
	)
	return metrics{
		disconnects: register.NewCounterVec(
			prometheus.CounterOpts{Name: "kingfleet_disconnects_total", Help: "MQTT connections ended or refused, by cause."},
			[]string{"cause"},
		),
		relayed:    register.NewGauge(prometheus.GaugeOpts{Name: "kingfleet_devices_relayed", Help: "Devices that this node relays to their owners."}),
		readings:   counter("kingfleet_readings_stored_total", "Readings stored."),
		replies:    counter("kingfleet_replies_stored_total", "Replies stored."),
		unreadable: counter("kingfleet_messages_unreadable_total", "Messages acknowledged but not understood."),
	}
}
