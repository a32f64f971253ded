package api

// A Link is the state of a node's connection to the ring in ZooKeeper.
type Link string

const (
	LinkNone        Link = "none" // the node is in no cluster
	LinkConnected   Link = "connected"
	LinkUnreachable Link = "unreachable"
)

// A Cluster says who owns the ring's slots.
type Cluster struct {
	Nodes     []Node `json:"nodes" doc:"In order of slot. For the moment of a handover, a node may have two entries."`
	ServedBy  string `json:"served_by" doc:"The node that answered."`
	ZooKeeper Link   `json:"zookeeper" enum:"none,connected,unreachable" doc:"As seen from the node that answered."`
}

// A Node is one range of slots, its owner, and what falls in it.
type Node struct {
	Name      string `json:"name"`
	FirstSlot int    `json:"first_slot"`
	LastSlot  int    `json:"last_slot"`
	Devices   int    `json:"devices"`
	Online    int    `json:"online"`
	Jobs      int    `json:"jobs"`
}
