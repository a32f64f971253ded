package fleet

import (
	"cmp"
	"regexp"
	"sync"
	"time"
	_ "time/tzdata" // for machines that have no zone files
)

// zoneName leaves out files such as "localtime", which mean something else on each machine.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*)*$`)

// zones lets thousands of jobs share one copy of a zone's history.
var zones sync.Map

// LoadZone returns the time zone of an IANA name. An empty one is UTC.
func LoadZone(name string) (*time.Location, error) {
	name = cmp.Or(name, "UTC")
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if name != "Local" && zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, Invalidf("time zone %.64q is unknown; use an IANA name, such as America/Chicago or UTC", name)
}
