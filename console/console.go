// Package console serves the REST API. It owns routes, authentication and the
// shape of answers; package control decides whether a change is allowed.
package console

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service/people"
	"github.com/kingfleet/kingfleet/internal/service/rollup"
	"github.com/kingfleet/kingfleet/internal/store"
)

type consoleStore interface {
	store.CommandHistory
	store.AuditLog
	store.Flags
	eventStore
	JobIDs(ctx context.Context) ([]string, error)
	Claims(ctx context.Context) (*store.Claims, error)
	Online(ctx context.Context) (*roaring.Bitmap, error)
	Trace(ctx context.Context, device fleet.DeviceNumber) ([]device.TraceEvent, error)
}

// Config is what the console needs of its node. Every field but Backup is required.
type Config struct {
	Control  *control.Control
	People   *people.People
	Registry *registry.Registry
	Store    consoleStore
	Readings store.Telemetry
	Rollups  *rollup.Service
	Events   eventService

	Scheduling Scheduling

	// Ready says why the node should get no traffic, or returns nil.
	Ready func() error

	Ring Ring

	// Backup is nil where the state is in PostgreSQL.
	Backup func() (Snapshot, error)

	Metrics http.Handler
	Log     *slog.Logger
}

type server struct {
	Config
	mux *http.ServeMux // for routes that are not JSON under api.Root
	api huma.API

	// importing is held by the one import under way, as each may take gigabytes.
	importing chan struct{}
}

// New returns the handler of every route that people and their programs use.
func New(config Config) http.Handler {
	s := &server{Config: config, mux: http.NewServeMux(), importing: make(chan struct{}, 1)}
	s.api = newAPI(s.mux)
	s.api.UseMiddleware(s.guard, new(queryLimiter).admit)

	s.siteRoutes()
	s.clusterRoutes()
	s.sessionRoutes()
	s.userRoutes()
	s.tokenRoutes()
	s.auditRoutes()
	s.homeRoutes()
	s.deviceRoutes()
	s.gatewayRoutes()
	s.importRoutes()
	s.exportRoutes()
	s.allowListRoutes()
	s.activationRoutes()
	s.commandRoutes()
	s.rolloutRoutes()
	s.readingRoutes()
	s.schedulerRoutes()
	s.rollupRoutes()
	s.eventRoutes()
	s.backupRoutes()
	s.holdRoutes()
	s.overviewRoutes()
	s.mailboxRoutes()
	s.deliveryExportRoutes()
	s.upcomingRoutes()
	s.streamRoutes()
	s.appRoutes()

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store") // some answers hold keys
		s.mux.ServeHTTP(w, r)
	})
}
