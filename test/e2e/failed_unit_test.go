package e2e

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"
	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// startWithFailedUnit starts a server whose devices ac-2 and ac-3 are in a scale unit that is down until mend is called.
func startWithFailedUnit(t *testing.T, spoolFull bool) (s *server, mend func()) {
	s = newServer(t, "--scale-unit-size", "2")
	obstacle := filepath.Join(s.dataDir, "readings", "unit-1-log.db")
	must(t, os.MkdirAll(obstacle, 0o700))
	if spoolFull { // by its own count, which spares writing gigabytes
		db, err := bbolt.Open(filepath.Join(s.dataDir, "spool.db"), 0o600, nil)
		must(t, err)
		must(t, errors.Join(db.Update(func(tx *bbolt.Tx) error {
			sizes, err := tx.CreateBucket([]byte("spool_sizes"))
			must(t, err)
			return sizes.Put([]byte{0, 0, 0, 1}, binary.BigEndian.AppendUint64(nil, 1<<40))
		}), db.Close()))
	}
	s.start()
	s.enroll(4)
	return s, func() { must(t, os.Remove(obstacle)) }
}

func TestFailedScaleUnitsReadingsAreAcknowledgedAndOutliveAKill(t *testing.T) {
	t.Parallel()
	s, mend := startWithFailedUnit(t, false)
	s.connect("ac-2", v311).report(`[{"n":0},{"n":1}]`)
	s.ask(httpLogin{"ac-3", keyOf("ac-3")}, "POST telemetry", `{"n":2}`, http.StatusNoContent)
	s.awaitAlertOf("spooling", "scale unit 1")

	s.kill()
	s.start()
	s.connect("ac-2", v5).report(`{"n":3}`)
	mend()
	if stored := len(s.awaitReadings("ac-2", 3)) + len(s.awaitReadings("ac-3", 1)); stored != 4 {
		t.Errorf("%d readings are stored, want 4", stored)
	}
}

func TestBackupHasTheSpoolAndTheSessionsAndADeletedDevicesReadingsLeaveTheSpool(t *testing.T) {
	t.Parallel()
	old, _ := startWithFailedUnit(t, false)
	old.connect("ac-3", v311).report(`{"n":0}`)
	old.listen("ac-2", v311, persistent).report(`{"n":0}`)
	_, err := api.Call[struct{}](t.Context(), old.api, http.MethodDelete, "/devices/ac-3", nil)
	must(t, err)

	s := startRestored(t, old.backUp())
	s.connect("ac-2", v311, persistent).wantSession(true)
	s.awaitReadings("ac-2", 1)
	s.terminate(t)
	readings, err := bolt.OpenReadings(s.dataDir)
	must(t, err)
	defer readings.Close()
	scan, stored := store.ReadingScan{Unit: 1, From: time.Now().Add(-time.Hour), To: time.Now()}, 0
	must(t, readings.ScanReadings(t.Context(), scan, func(some []reading.Reading) error { stored += len(some); return nil }))
	if stored != 1 {
		t.Errorf("the scale unit has %d readings, want only that of the device that is left", stored)
	}
}

// awaitAlertOf waits for an alert whose subject has some text.
func (s *server) awaitAlertOf(kind alert.Kind, subject string) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprint("an alert ", kind, " about ", subject), func() bool {
		alerts, err := api.Call[struct{ Items []api.Alert }](s.t.Context(), s.api, http.MethodGet, "/alerts", nil)
		must(s.t, err)
		return slices.ContainsFunc(alerts.Items, func(a api.Alert) bool { return a.Kind == kind && strings.Contains(cmp.Or(a.Device, a.About), subject) })
	})
}

func TestFailedScaleUnitAndFullSpoolHoldUpNeitherAnEmergencyNorOtherReadings(t *testing.T) {
	t.Parallel()
	s, mend := startWithFailedUnit(t, true)
	healthy, patient, flooding := s.listen("ac-0", v311), s.listen("ac-2", v311), s.listen("ac-3", v311)

	const flood = 80 // more than the server takes from one device before it stops reading
	must(t, patient.post(patient.topic("telemetry"), `{"n":0}`))
	for i := range flood {
		must(t, flooding.post(flooding.topic("telemetry"), fmt.Sprintf(`{"n":%d}`, i)))
	}
	s.awaitOutput(t, "cannot store readings")
	healthy.report(`{"n":0}`)

	sent := s.send(shedToAll)
	healthy.obey()
	for _, d := range []*mqttDevice{patient, flooding} {
		got := d.next() // fails if a PUBACK comes first
		must(t, d.post(d.topic("replies"), fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, got.ID)))
	}
	s.awaitCounts(sent.ID, command.Counts{command.Succeeded: 2, command.Queued: 2})

	mend()
	for range flood + 1 {
		_, err := flooding.await(packets.Puback)
		must(t, err)
	}
	s.wantCounts(sent.ID, command.Counts{command.Succeeded: 3, command.Queued: 1})
	if stored := len(s.readings(flooding.id)); stored != flood {
		t.Errorf("%d readings are stored, want %d", stored, flood)
	}
}
