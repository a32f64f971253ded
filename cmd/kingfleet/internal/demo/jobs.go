package demo

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/format/jobfile"
	"github.com/kingfleet/kingfleet/scheduler/namespace"
)

//go:embed jobs.yaml
var exampleJobs string

// addJobs creates the example jobs, apart from those that an earlier demo has left.
func addJobs(ctx context.Context, client *api.Client) error {
	jobs, err := jobfile.Read(strings.NewReader(exampleJobs))
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if err := ensure(ctx, client, "/jobs", api.NewJob{JobSpec: api.ShowJobSpec(job.Spec)}); err != nil {
			return fmt.Errorf("example job %s: %w", job.Name, err)
		}
	}
	return nil
}

// servePrices runs a made-up price service under the namespace "prices" until ctx ends.
func servePrices(ctx context.Context, client *api.Client) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /now", func(w http.ResponseWriter, _ *http.Request) {
		// From 0.15 to 0.45 and back each hour: always below the example's limit.
		fmt.Fprintf(w, `{"per_kwh":%.3f}`, 0.3+0.15*math.Sin(2*math.Pi*float64(time.Now().Minute())/60))
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return namespace.REST{URL: client.URL, Token: client.Token}.Register(ctx, "prices", listener.Addr().String())
}
