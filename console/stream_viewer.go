package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/semaphore"

	"github.com/kingfleet/kingfleet/internal/api"
)

const (
	heartbeatInterval = 2 * time.Second
	maxStreamRequest  = 64 << 10

	// A viewer that takes longer than this to accept one message is dropped.
	streamWriteTimeout = 5 * time.Second

	// maxSilence drops a viewer whose connection has died without a word.
	maxSilence = time.Minute

	// requestInterval keeps a viewer from having its watches answered in a tight loop.
	requestInterval = 25 * time.Millisecond
)

// A viewer is one open stream. Nothing is queued for it and nothing else waits
// for it: a watch looks again only when its last update has been taken.
type viewer struct {
	server              *server
	opening             *http.Request // its credentials stand behind every look
	socket              *websocket.Conn
	updates             chan unsentUpdate
	unsent, unsentOfAll *semaphore.Weighted
	watches             map[api.Watch]*runningWatch
}

type runningWatch struct {
	stop context.CancelFunc
	done sync.WaitGroup
}

func newViewer(all *streams, opening *http.Request, socket *websocket.Conn) *viewer {
	return &viewer{
		server: all.server, opening: opening, socket: socket, unsent: semaphore.NewWeighted(unsentOfViewer), unsentOfAll: all.unsent,
		updates: make(chan unsentUpdate), watches: make(map[api.Watch]*runningWatch),
	}
}

// run serves the viewer until it leaves, falls behind or loses its access, or ctx ends.
func (v *viewer) run(ctx context.Context) {
	ctx, end := context.WithCancel(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		v.read(ctx)
		end()
		v.follow(ctx, api.StreamRequest{})
	})
	v.write(ctx)
	end()
	_ = v.socket.Close() // ends the read
	reading.Wait()
}

func (v *viewer) read(ctx context.Context) {
	heard := func(string) error { return v.socket.SetReadDeadline(time.Now().Add(maxSilence)) }
	v.socket.SetPongHandler(heard)
	v.socket.SetReadLimit(maxStreamRequest)
	for pace := time.Tick(requestInterval); heard("") == nil; <-pace {
		_, message, err := v.socket.NextReader()
		if err != nil {
			return
		}
		// The socket's own limit counts compressed bytes.
		decoder := json.NewDecoder(io.LimitReader(message, maxStreamRequest))
		decoder.DisallowUnknownFields()
		var request api.StreamRequest
		if decoder.Decode(&request) != nil || len(request.Watch) > api.MaxWatches {
			v.dismiss(websocket.CloseUnsupportedData, fmt.Sprintf(`send {"watch":[{"path":"/commands"}]}, with up to %d paths`, api.MaxWatches))
			return
		}
		v.follow(ctx, request)
	}
}

// follow starts and stops watches until they are those of the request.
func (v *viewer) follow(ctx context.Context, request api.StreamRequest) {
	for watch, running := range v.watches {
		if request.Refresh || !slices.Contains(request.Watch, watch) {
			running.stop()
			running.done.Wait() // or an old answer could come after a new one
			delete(v.watches, watch)
		}
	}
	for _, watch := range request.Watch {
		if v.watches[watch] == nil {
			watching, stop := context.WithCancel(ctx)
			v.watches[watch] = &runningWatch{stop: stop}
			v.watches[watch].done.Go(func() { v.watch(watching, watch) })
		}
	}
}

func (v *viewer) write(ctx context.Context) {
	for heartbeat := time.Tick(heartbeatInterval); ; {
		var update unsentUpdate
		select {
		case update = <-v.updates:
		case <-heartbeat:
			if v.signedOut(ctx) {
				v.dismiss(websocket.ClosePolicyViolation, "the session or token has ended; sign in again")
				return
			}
			if v.socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(streamWriteTimeout)) != nil {
				return
			}
		case <-ctx.Done():
			v.dismiss(websocket.CloseGoingAway, "")
			return
		}
		err := cmp.Or(v.socket.SetWriteDeadline(time.Now().Add(streamWriteTimeout)), v.socket.WriteJSON(update.StreamUpdate))
		if v.release(update); err != nil {
			return
		}
	}
}

// signedOut tells a refusal from a store that cannot say.
func (v *viewer) signedOut(ctx context.Context) bool {
	_, err := v.server.api.Identify(v.opening.WithContext(ctx))
	problem, refused := errors.AsType[*api.Problem](err)
	return refused && problem.Status == http.StatusUnauthorized
}

func (v *viewer) dismiss(code int, reason string) {
	_ = v.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Second))
}

// The bytes of updates that may wait for slow viewers. A small update never counts.
const (
	smallUpdate    = 4 << 10
	unsentOfViewer = 4 * maxUpdateBytes
	unsentOfNode   = 128 << 20
)

// An unsentUpdate has room among the others, until it is released.
type unsentUpdate struct {
	api.StreamUpdate
	room int64
}

// offer reports whether the writer took an update. One that finds no room is dropped, as its watch will look again.
func (v *viewer) offer(ctx context.Context, update api.StreamUpdate) bool {
	unsent := unsentUpdate{update, int64(max(0, len(update.Body)-smallUpdate))}
	if ctx.Err() != nil || !v.unsent.TryAcquire(unsent.room) {
		return false
	}
	if !v.unsentOfAll.TryAcquire(unsent.room) {
		v.unsent.Release(unsent.room)
		return false
	}
	select {
	case v.updates <- unsent:
		return true
	case <-ctx.Done():
		v.release(unsent)
		return false
	}
}

func (v *viewer) release(update unsentUpdate) {
	v.unsent.Release(update.room)
	v.unsentOfAll.Release(update.room)
}
