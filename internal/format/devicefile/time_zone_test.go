package devicefile

import (
	"fmt"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

func TestTimeZoneIsAFieldAndZoneAnAttribute(t *testing.T) {
	const content = "id,Time Zone,zone\nac-1,America/Chicago,4\nac-2,n/a,\n"
	file, err := Read(source(content))
	must(t, err)
	equal(t, file.Enrollments, []device.Enrollment{
		{ID: "ac-1", ProfileEdit: device.ProfileEdit{TimeZone: new("America/Chicago"), Attributes: map[string]string{"zone": "4"}}},
		{ID: "ac-2"},
	})
	wantRefusalOrRoundTrip(t, source(content))
}

func TestTimeZoneIsNotGuessed(t *testing.T) {
	for _, zone := range []string{"EST", "Central", "America/Chicgo", "-5", "Local"} {
		_, err := Read(source("id,time_zone\nac-1," + zone))
		equal(t, fmt.Sprint(err), `devices.csv, row 2: time_zone is "`+zone+`"; give the IANA name of a place, such as America/Chicago, or UTC`)
	}
}
