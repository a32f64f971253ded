package console

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/gorilla/websocket"
	"golang.org/x/sync/semaphore"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

const maxStreams = 2000

// Left without a CheckOrigin, the upgrader refuses a page from any other host.
var upgrader = websocket.Upgrader{
	EnableCompression: true,
	Error: func(w http.ResponseWriter, _ *http.Request, status int, reason error) {
		rest.WriteProblem(w, api.NewProblem(status, fmt.Sprintf("%v; open a websocket from a page of this server, or with no Origin header", reason)))
	},
}

// streams are the open websockets of a node.
type streams struct {
	server *server
	room   *semaphore.Weighted
	unsent *semaphore.Weighted // bytes of updates

	// An http.Server forgets the connections that it hands over, so they listen for its end.
	listen   sync.Once
	shutdown context.Context
	shutDown context.CancelFunc
}

func (s *server) streamRoutes() {
	all := &streams{server: s, room: semaphore.NewWeighted(maxStreams), unsent: semaphore.NewWeighted(unsentOfNode)}
	all.shutdown, all.shutDown = context.WithCancel(context.Background())

	schemas := s.api.OpenAPI().Components.Schemas
	responses := map[string]*huma.Response{"101": {
		Description: "The client sends a StreamRequest whenever its needs change, and gets StreamUpdates.",
		Content: map[string]*huma.MediaType{"application/json": {Schema: &huma.Schema{OneOf: []*huma.Schema{
			schemas.Schema(reflect.TypeFor[api.StreamRequest](), true, ""),
			schemas.Schema(reflect.TypeFor[api.StreamUpdate](), true, ""),
		}}}},
	}}
	// Each route that a stream follows applies its own rule.
	rest.AddRaw(s.api, access.SignedIn, "GET /stream", "Follow routes over a websocket", func(context.Context, access.Caller, *struct{}) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			all.serve(w, r)
		}}, nil
	}, rest.Status(http.StatusSwitchingProtocols), rest.Limited(false), func(r *rest.Route) { r.Responses = responses })
}

func (all *streams) serve(w http.ResponseWriter, r *http.Request) {
	if !all.room.TryAcquire(1) {
		rest.WriteProblem(w, api.NewProblem(http.StatusServiceUnavailable, fmt.Sprintf("this node already has %d streams open; try again shortly", maxStreams)))
		return
	}
	defer all.room.Release(1)
	all.listen.Do(func() { r.Context().Value(http.ServerContextKey).(*http.Server).RegisterOnShutdown(all.shutDown) })

	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // the upgrader has answered
	}
	defer socket.Close()
	newViewer(all, r, socket).run(all.shutdown)
}
