package job

import "github.com/kingfleet/kingfleet/internal/fleet/etag"

// Editable is what people can change of a job. Its version stands for the parts that may be long or secret.
func (j *Job) Editable() etag.State {
	return etag.State{Subject: "job " + j.ID, Fields: map[string]any{
		"version": j.Number, "paused": j.Paused, "name": j.Name, "group": j.Group, "cron": j.Cron, "zone": j.Zone,
	}}
}
