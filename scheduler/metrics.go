package scheduler

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

type metrics struct {
	lateness prometheus.Histogram
	ended    *prometheus.CounterVec
}

func newMetrics(registerer prometheus.Registerer) metrics {
	register := promauto.With(registerer)
	m := metrics{
		lateness: register.NewHistogram(prometheus.HistogramOpts{
			Name: "kingfleet_run_lateness_seconds", Help: "From a run's scheduled time to its start.",
			Buckets: []float64{.005, .025, .1, .25, 1, 5, 15, 60, 300},
		}),
		ended: register.NewCounterVec(prometheus.CounterOpts{Name: "kingfleet_runs_total", Help: "Runs that ended, by status."}, []string{"status"}),
	}
	for _, status := range []job.RunStatus{
		job.RunSucceeded, job.RunFailed, job.RunTimedOut, job.RunCanceled, job.RunSkipped, job.RunMissed, job.RunLost,
	} {
		m.ended.WithLabelValues(string(status)) // a series that starts at 1 shows no increase
	}
	return m
}

// observe takes a run as a step has just stored it.
func (m metrics) observe(p *plan, run job.Run) {
	if run.Scheduled() && run.StartedAt.Equal(p.now) {
		m.lateness.Observe(run.StartedAt.Sub(run.ScheduledAt).Seconds())
	}
	if !run.Status.Open() {
		m.ended.WithLabelValues(string(run.Status)).Add(float64(max(1, run.MissedCount)))
	}
}
