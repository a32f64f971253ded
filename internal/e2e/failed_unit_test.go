package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func TestFailedScaleUnitHoldsUpNeitherAnEmergencyNorOtherReadings(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--scale-unit-size", "2")
	obstacle := filepath.Join(s.dataDir, "readings", "unit-1-log.db")
	must(t, os.Mkdir(obstacle, 0o700))
	s.enroll(4)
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
	for _, d := range []*device{patient, flooding} {
		got := d.next() // fails if a PUBACK comes first
		must(t, d.post(d.topic("replies"), fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, got.ID)))
	}
	s.awaitCounts(sent.ID, fleet.Counts{fleet.Succeeded: 2, fleet.Queued: 2})

	must(t, os.Remove(obstacle))
	for range flood + 1 {
		_, err := flooding.await(packets.Puback)
		must(t, err)
	}
	s.wantCounts(sent.ID, fleet.Counts{fleet.Succeeded: 3, fleet.Queued: 1})
	if stored := len(s.readings(flooding.id)); stored != flood {
		t.Errorf("%d readings are stored, want %d", stored, flood)
	}
}
