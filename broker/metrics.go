package broker

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const readingsLane, repliesLane = "readings", "replies"

// metrics has the labels resolved for all that is counted by the message.
type metrics struct {
	disconnects *prometheus.CounterVec
	relayed     prometheus.Gauge
	readings    prometheus.Counter
	replies     prometheus.Counter
	unreadable  prometheus.Counter
	slowed      prometheus.Counter
	spoolBytes  prometheus.Gauge

	refusedSubscriptions prometheus.Counter
	httpRefusals         *prometheus.CounterVec

	readingCommits, replyCommits    prometheus.Observer
	normalLatency, emergencyLatency prometheus.Observer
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
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		buckets := []float64{.001, .005, .025, .1, .25, 1, 2.5, 5, 10, 30, 60}
		return register.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	commits := histogram("kingfleet_commit_seconds", "How long the oldest message of each commit waited to be stored.", "lane")
	latency := histogram("kingfleet_delivery_latency_seconds", "From a command's acceptance to its PUBACK, for devices that were subscribed.", "priority")
	m := metrics{
		disconnects: register.NewCounterVec(
			prometheus.CounterOpts{Name: "kingfleet_disconnects_total", Help: "MQTT connections ended or refused, by cause."},
			[]string{"cause"},
		),
		relayed:    register.NewGauge(prometheus.GaugeOpts{Name: "kingfleet_devices_relayed", Help: "Devices that this node relays to their owners."}),
		readings:   counter("kingfleet_readings_stored_total", "Readings stored."),
		replies:    counter("kingfleet_replies_stored_total", "Replies stored."),
		unreadable: counter("kingfleet_messages_unreadable_total", "Messages acknowledged but not understood."),

		slowed:     counter("kingfleet_messages_slowed_total", "Times that a message was held back because its device sends too much."),
		spoolBytes: register.NewGauge(prometheus.GaugeOpts{Name: "kingfleet_spool_bytes", Help: "Readings that wait in the main store for their scale unit."}),

		refusedSubscriptions: counter("kingfleet_subscriptions_refused_total", "Topic filters refused."),
		httpRefusals: register.NewCounterVec(
			prometheus.CounterOpts{Name: "kingfleet_device_http_refusals_total", Help: "Devices' HTTP requests refused, by status."},
			[]string{"code"},
		),

		readingCommits:   commits.WithLabelValues(readingsLane),
		replyCommits:     commits.WithLabelValues(repliesLane),
		normalLatency:    latency.WithLabelValues(string(command.Normal)),
		emergencyLatency: latency.WithLabelValues(string(command.Emergency)),
	}
	// A series that starts at 1 shows no increase, so those that call for an alert start at 0.
	for _, refusal := range []*cause{errBadLogin, errBadVersion, errUnavailable, errForbidden, errMalformed, errProtocol, errTooLarge} {
		m.disconnects.WithLabelValues(refusal.name)
	}
	for _, status := range []string{"400", "401", "403", "413", "429", "503"} {
		m.httpRefusals.WithLabelValues(status)
	}
	return m
}

func (m *metrics) latencyOf(priority command.Priority) prometheus.Observer {
	if priority == command.Emergency {
		return m.emergencyLatency
	}
	return m.normalLatency
}

func meterLag(registerer prometheus.Registerer, lane string, lag func() time.Duration) {
	promauto.With(registerer).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "kingfleet_commit_lag_seconds", Help: "The age of the oldest message that is not yet stored.",
		ConstLabels: prometheus.Labels{"lane": lane},
	}, func() float64 { return lag().Seconds() })
}
