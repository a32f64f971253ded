package node

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kingfleet/kingfleet/internal/cluster"
)

// meter registers what the node knows of itself, and returns the API with its answers counted.
func (n *Node) meter(registerer prometheus.Registerer, handler http.Handler) http.Handler {
	register := promauto.With(registerer)
	gauge := func(name, help string, value func() float64) {
		register.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	gauge("kingfleet_ready", "1 if the node can serve devices.",
		func() float64 { return oneIf(n.ready() == nil) })
	gauge("kingfleet_disk_full", "1 while the disk has no room but the reserve for commands.",
		func() float64 { return oneIf(n.disk.Shortage() != nil) })
	gauge("kingfleet_devices_enrolled", "Devices in the whole fleet.",
		func() float64 { return float64(n.registry.Enrolled().GetCardinality()) })
	gauge("kingfleet_slots_owned", "Slots that this node holds, of 1,024.",
		func() float64 { return float64(n.slots.Leases().Count()) })
	gauge("kingfleet_store_silence_seconds", "Time since the store last confirmed this node's slots.",
		func() float64 { return time.Since(n.slots.Leases().ConfirmedAt).Seconds() })
	gauge("kingfleet_zookeeper_unreachable", "1 if this node is in a cluster and cannot reach its ring.",
		func() float64 { return oneIf(n.ring.Link() == cluster.LinkUnreachable) })

	changes := register.NewCounter(prometheus.CounterOpts{Name: "kingfleet_ring_changes_total", Help: "Times that this node gained or lost slots."})
	n.parts = append(n.parts, func(ctx context.Context) error { return countChanges(ctx, n.slots, changes) })

	answers := register.NewCounterVec(prometheus.CounterOpts{Name: "kingfleet_api_answers_total", Help: "Answers of the API and the console, by HTTP status."}, []string{"code"})
	for _, status := range []int{
		http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusConflict,
		http.StatusUnprocessableEntity, http.StatusTooManyRequests, http.StatusServiceUnavailable,
	} {
		answers.WithLabelValues(strconv.Itoa(status)) // a series that starts at 1 shows no increase
	}
	return promhttp.InstrumentHandlerCounter(answers, handler)
}

func countChanges(ctx context.Context, slots *cluster.Slots, changes prometheus.Counter) error {
	for before := new(cluster.Leases); ; {
		changed := slots.Changed()
		if now := slots.Leases(); now.Epochs != before.Epochs {
			before = now
			changes.Inc()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
