package api

// A Hold is what a restored server keeps back until a person releases it.
type Hold struct {
	CommandCount int       `json:"command_count"`
	Commands     []Command `json:"commands" doc:"At most 1,000 of them."`
	Events       []Event   `json:"events"`
	Jobs         bool      `json:"jobs" doc:"Whether the restore has paused all jobs."`

	Configurations []string `json:"configurations" doc:"Their names."`
}

// A HoldSummary counts what is, or was, on hold.
type HoldSummary struct {
	Commands int  `json:"commands"`
	Events   int  `json:"events"`
	Jobs     bool `json:"jobs"`

	Configurations int `json:"configurations"`
}
