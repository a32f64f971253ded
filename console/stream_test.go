package console_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// A stream is a client's end of the websocket.
type stream struct {
	*bench
	socket *websocket.Conn
}

func (b *bench) dial(header http.Header) (stream, int) {
	socket, response, err := websocket.DefaultDialer.DialContext(b.Context(), "ws"+strings.TrimPrefix(b.URL, "http")+api.Root+"/stream", header)
	if response == nil {
		b.Fatal(err)
		return stream{}, 0
	}
	defer response.Body.Close()
	if socket != nil {
		b.Cleanup(func() { socket.Close() })
		b.check(socket.SetReadDeadline(time.Now().Add(2 * time.Minute)))
	}
	return stream{b, socket}, response.StatusCode
}

func (b *bench) watch(header http.Header, paths ...string) stream {
	s, status := b.dial(header)
	if status != http.StatusSwitchingProtocols {
		b.Fatalf("the stream was refused with status %d", status)
	}
	var request api.StreamRequest
	for _, path := range paths {
		request.Watch = append(request.Watch, api.Watch{Path: path, Fast: true})
	}
	b.check(s.socket.WriteJSON(request))
	return s
}

// await returns how many updates it took, heartbeats aside, to get one with a status and a text.
func (s stream) await(status int, text string) (updates int) {
	s.Helper()
	for {
		var update api.StreamUpdate
		if err := s.socket.ReadJSON(&update); err != nil {
			s.Fatalf("waiting for status %d with %s: %v", status, text, err)
		}
		if update.Path != "" {
			updates++
		}
		if update.Status == status && strings.Contains(string(update.Body), text) {
			return updates
		}
	}
}

func (s stream) awaitClose(code int) {
	s.Helper()
	var err error
	for err == nil {
		_, _, err = s.socket.ReadMessage()
	}
	if !websocket.IsCloseError(err, code) {
		s.Errorf("the stream ended with %v, want close code %d", err, code)
	}
}

func TestStreamOpensOnlyForASessionFromItsOwnPages(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	cookie := b.newUser("vera", callers['V'])["Cookie"]
	for name, c := range map[string]struct {
		header http.Header
		status int
	}{
		"a stranger":          {http.Header{"Origin": {b.URL}}, http.StatusUnauthorized},
		"an unknown session":  {http.Header{"Origin": {b.URL}, "Cookie": {"kingfleet_session=old"}}, http.StatusUnauthorized},
		"another site's page": {http.Header{"Origin": {"http://other.example"}, "Cookie": cookie}, http.StatusForbidden},
		"another port's page": {http.Header{"Origin": {"http://127.0.0.1:1"}, "Cookie": cookie}, http.StatusForbidden},
		"its own page":        {http.Header{"Origin": {b.URL}, "Cookie": cookie}, http.StatusSwitchingProtocols},
		"a program":           {bearer(token), http.StatusSwitchingProtocols},
	} {
		if _, status := b.dial(c.header); status != c.status {
			t.Errorf("%s: status %d, want %d", name, status, c.status)
		}
	}
}

func TestStreamEndsWithItsSession(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	browser := b.newUser("vera", callers['V'])
	s := b.watch(browser, "/census")
	s.await(http.StatusOK, `"devices":4`)
	b.run([]scenario{{request: "DELETE /session", header: browser, status: 204}})
	s.awaitClose(websocket.ClosePolicyViolation)
}

func TestStreamShowsOnlyWhatTheRoleMaySee(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	resident := b.newUser("rita", callers['R'])
	for path, status := range map[string]int{
		"/home":                       http.StatusOK,
		"/home/devices/AC-3/readings": http.StatusNotFound,
		"/devices":                    http.StatusForbidden,
		"/census":                     http.StatusForbidden,
		"/../../metrics":              http.StatusUnprocessableEntity,
	} {
		var update api.StreamUpdate
		for s := b.watch(resident, path); update.Path == ""; {
			b.check(s.socket.ReadJSON(&update))
		}
		if update.Status != status {
			t.Errorf("%s: status %d, want %d, in %s", path, update.Status, status, update.Body)
		}
	}

	s := b.watch(b.newUser("ada", callers['A']), "/users")
	s.await(http.StatusOK, "rita")
	b.run([]scenario{{request: "PATCH /users/ada", body: `{"role":"viewer"}`, status: 200}})
	s.await(http.StatusForbidden, "your role is viewer")
}

func TestStreamCoalescesARushOfReplies(t *testing.T) {
	t.Parallel()
	const replies, updatesPerSecond = 200, 4
	b := newBench(t)
	must(b.Import(t.Context(), api.Import{Content: numberedFleet(replies)}))
	id := b.send(`{"name":"report_state","target":{"all":true}}`)

	began := time.Now()
	s := b.watch(bearer(token), "/commands/"+id)
	s.await(http.StatusOK, id)
	for device := range fleet.DeviceNumber(replies) {
		b.reply(id, device, command.Succeeded, command.Remark{})
	}
	updates := s.await(http.StatusOK, fmt.Sprintf(`"succeeded":%d`, replies))
	if took := time.Since(began); float64(updates) > took.Seconds()*updatesPerSecond {
		t.Errorf("%d updates in %v, want at most %d a second", updates, took, updatesPerSecond)
	}
}

func TestSlowBrowserIsDroppedAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	must(b.Import(t.Context(), api.Import{Content: numberedFleet(api.MaxPageSize)}))

	// It asks for more than the sockets can hold, again and again, and reads nothing.
	greedy := api.StreamRequest{Refresh: true}
	for i := range api.MaxWatches {
		greedy.Watch = append(greedy.Watch, api.Watch{Path: fmt.Sprintf("/devices?limit=%d", api.MaxPageSize-i)})
	}
	slow := b.watch(bearer(token))
	b.check(slow.socket.NetConn().(*net.TCPConn).SetReadBuffer(4096))
	b.check(slow.socket.WriteJSON(greedy))

	other := b.watch(bearer(token), "/commands")
	other.await(http.StatusOK, b.send(`{"name":"report_state","target":{"all":true}}`))

	// Its pongs say that it is alive, so silence cannot be what ends it.
	testbed.Eventually(t, "the slow browser to be dropped", func() bool {
		return slow.socket.WriteMessage(websocket.PongMessage, nil) != nil
	})
	other.await(http.StatusOK, b.send(`{"name":"report_state","target":{"all":true}}`))
}

func TestStreamRefusesWhatItCannotFollow(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	id := b.send(`{"name":"report_state","target":{"all":true}}`)
	b.watch(bearer(token), "census").await(http.StatusUnprocessableEntity, "not a path")
	b.watch(bearer(token), "/commands/"+id+"/deliveries.csv").await(http.StatusUnprocessableEntity, "not JSON")
	b.watch(bearer(token), make([]string, api.MaxWatches+1)...).awaitClose(websocket.CloseUnsupportedData)

	s := b.watch(bearer(token))
	b.check(s.socket.WriteJSON(json.RawMessage(`{"subscribe":"all"}`)))
	s.awaitClose(websocket.CloseUnsupportedData)
}
