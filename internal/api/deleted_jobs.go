package api

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// A DeletedJob is the last version of one that can still be restored.
type DeletedJob struct {
	ID string `json:"id"`
	JobVersion
	Emergency bool      `json:"emergency"`
	DeletedAt time.Time `json:"deleted_at"`
	DeletedBy Actor     `json:"deleted_by"`
}

func ShowDeletedJob(j job.Job) DeletedJob {
	return DeletedJob{ID: j.ID, JobVersion: ShowJobVersion(j.Version), Emergency: j.SendsEmergency(), DeletedAt: j.DeletedAt, DeletedBy: ShowActor(j.DeletedBy)}
}

// A JobName is the one under which a deleted job comes back.
type JobName struct {
	Name string `json:"name,omitempty" doc:"By default the one that it had."`
}
