package device

import "time"

// A Status says whether a device is connected, or ever was.
type Status string

const (
	Online         Status = "online"
	Offline        Status = "offline"
	NeverConnected Status = "never_connected"
)

// StatusOf takes the zero time for a device that was never seen.
func StatusOf(online bool, lastSeen time.Time) Status {
	switch {
	case online:
		return Online
	case lastSeen.IsZero():
		return NeverConnected
	}
	return Offline
}
