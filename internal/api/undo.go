package api

import "encoding/json"

// An Undo accounts for each device that a lasting setting was let reach.
type Undo struct {
	Undoes string      `json:"undoes" doc:"The id of the original."`
	DryRun bool        `json:"dry_run"`
	Values []UndoValue `json:"values" doc:"One command for each earlier value."`

	Withdraws bool `json:"withdraws" doc:"Whether the original still waited for any device, and is canceled too."`

	Already      int      `json:"already" doc:"Devices that have their earlier value, or are about to."`
	Changed      int      `json:"changed" doc:"Devices that were changed since, and are left alone."`
	Unreached    int      `json:"unreached" doc:"Devices that never had the original, and now will not."`
	Inactive     int      `json:"inactive" doc:"Devices that are deactivated or deleted."`
	UnknownCount int      `json:"unknown_count" doc:"Devices whose earlier value is unknown. They keep the original's."`
	Unknown      []string `json:"unknown" doc:"The ids of the first 10,000 of those."`
}

// An UndoValue is a command that gives some devices their earlier value.
type UndoValue struct {
	Command string          `json:"command" doc:"Its id; empty in a dry run."`
	Name    string          `json:"name"`
	Params  json.RawMessage `json:"params"`
	Devices int             `json:"devices" doc:"Those that are sent it."`
	Exempt  int             `json:"exempt"`
	Limited int             `json:"limited"`
}
