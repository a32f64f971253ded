package job

import "time"

// InstanceLease is how long a REST registration lasts unless it is renewed.
const InstanceLease = 30 * time.Second

// An Instance is one address at which a namespace's service listens.
type Instance struct {
	Namespace string    `json:"namespace"`
	Address   string    `json:"address"`
	ExpiresAt time.Time `json:"expires_at,omitzero"` // zero if ZooKeeper keeps it
}
