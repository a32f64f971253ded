package api

// A Secret is the name of something in a node's configuration that scripts may use.
type Secret struct {
	Name string `json:"name"`
	Kind string `json:"kind" enum:"value,database"`
}
