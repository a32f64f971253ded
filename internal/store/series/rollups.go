package series

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// figures is most of a rollup, at a fixed size.
type figures struct {
	Start, End, Devices, Readings           int64
	Temperature, Humidity, Cooling, PowerKW reading.Measure
}

// doubts follow all of a value's figures, once for each. Values of format 1 end before them.
type doubts struct {
	StaleDevices, MissingUnits int64
	StaleKW                    float64
}

// EncodeRollups packs any number of rollups into one value.
func EncodeRollups(rollups ...reading.Rollup) []byte {
	var out writer
	out.uint(uint64(len(rollups)))
	for _, r := range rollups {
		out.text(string(r.Scope))
		out.text(r.Name)
		out.fixed(figures{r.Start.UnixNano(), r.End.UnixNano(), r.Devices, r.Readings, r.Temperature, r.Humidity, r.Cooling, r.PowerKW})
	}
	for _, r := range rollups {
		out.fixed(doubts{r.StaleDevices, r.MissingUnits, r.StaleKW})
	}
	return compress(out)
}

// AppendRollups adds the rollups that EncodeRollups packed.
func AppendRollups(earlier []reading.Rollup, data []byte) (_ []reading.Rollup, err error) {
	defer recoverDamage(&err)
	in, err := decompress(data)
	if err != nil {
		return nil, err
	}
	rollups := earlier
	for range in.uint() {
		r := reading.Rollup{Scope: reading.Scope(in.bytes()), Name: string(in.bytes())}
		var f figures
		in.fixed(&f)
		r.Start, r.End = time.Unix(0, f.Start).UTC(), time.Unix(0, f.End).UTC()
		r.Tally = reading.Tally{Devices: f.Devices, Readings: f.Readings, Temperature: f.Temperature, Humidity: f.Humidity, Cooling: f.Cooling, PowerKW: f.PowerKW}
		rollups = append(rollups, r)
	}
	for i := len(earlier); len(in) > 0; i++ {
		var d doubts
		in.fixed(&d)
		rollups[i].StaleDevices, rollups[i].MissingUnits, rollups[i].StaleKW = d.StaleDevices, d.MissingUnits, d.StaleKW
	}
	return rollups, nil
}

// AppendSoundRollups is AppendRollups that reports a damaged value, and leaves it out.
func (s *Store) AppendSoundRollups(earlier []reading.Rollup, data []byte) []reading.Rollup {
	rollups, err := AppendRollups(earlier, data)
	if err != nil {
		s.report("rollups", "a stored rollup")
		return earlier
	}
	return rollups
}
