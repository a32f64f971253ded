package reading_test

import (
	"fmt"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

func TestSampleHasOnlyUsableValues(t *testing.T) {
	for _, c := range []struct {
		fields  reading.Fields
		ratedKW float64
		want    string
	}{
		{`"temperature":24.5,"humidity":40,"state":"idle","power_kw":0.1`, 5, "24.5°C 40% cooling=0 0.1kW "},
		{`"power_kw":"1.2","state":"cooling"`, 5, "cooling=1 1.2kW "},
		{`"temperature":" +24.50 ","humidity":"4e1"`, 0, "24.5°C 40% "},
		{`"state":"cooling "`, 5, "cooling=1 5kW "},
		{`"state":"\tCOOLING\r\n\u0000","power_kw":null`, 5, "cooling=1 5kW "},
		{`"state":"off"`, 5, "cooling=0 0kW "},
		{`"state":"  "`, 5, ""},
		{`"state":"cooling"`, 0, "cooling=1 "},
		{`"temperature":-30,"humidity":100,"power_kw":3.6`, 1.2, "-30°C 100% 3.6kW "},
		{`"temperature":60,"power_kw":-0.0`, 5, "60°C 0kW "},
		{`"temperature":-127,"humidity":255,"power_kw":-8388.608`, 5, "!temperature !humidity !power_kw "},
		{`"temperature":"85","power_kw":15.01`, 5, "!temperature !power_kw "},
		{`"state":"cooling","power_kw":3600`, 3.6, "cooling=1 !power_kw "},
		{`"state":"cooling","power_kw":"n/a"`, 3.6, "cooling=1 !power_kw "},
		{`"temperature":"nan","humidity":true,"power_kw":1e999`, 5, "!temperature !humidity !power_kw "},
		{`"power_kw":750`, 0, "750kW "},
		{`"power_kw":65535`, 0, "!power_kw "},
	} {
		s, got := c.fields.Sample(c.ratedKW), ""
		formats := []string{"%g°C ", "%g%% ", "cooling=%g ", "%gkW "}
		for i, q := range []reading.Quantity{s.Temperature, s.Humidity, s.Working, s.PowerKW} {
			if q.Known {
				got += fmt.Sprintf(formats[i], q.Value)
			}
		}
		for _, left := range s.Implausible {
			got += "!" + left.Field + " "
		}
		if got != c.want {
			t.Errorf("%s, rated %v kW: got %q, want %q", c.fields, c.ratedKW, got, c.want)
		}
	}
}

func TestProgramGetsOnlyUsableValues(t *testing.T) {
	sent := reading.Reading{Fields: `"temperature":-127,"power_kw":" 1.2","state":"cooling ","model":"007"`}
	const want = `"power_kw":1.2,"state":"cooling","model":"007","implausible":["temperature"]`
	if got := sent.Usable(5).Fields; got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}
