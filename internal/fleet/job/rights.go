package job

import (
	"regexp"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

var emergencyCall = regexp.MustCompile(`\.\s*Emergency\s*\(`)

// CheckEditor refuses a spec to someone who lacks a right that it needs. An HTTP call needs none.
func (s Spec) CheckEditor(by access.Caller) error {
	switch {
	case s.Script != "":
		return by.Need(access.WriteScripts, "saving, replacing or deleting a job with a script")
	case s.Command != nil:
		return s.Command.Priority.Allow(by.Actor(), "saving a job that sends an emergency")
	}
	return nil
}

// CheckHandler keeps a job that sends an emergency from someone who could not send that.
// A script is taken to send one if it calls Emergency, and its author had the right.
func (v Version) CheckHandler(by access.Caller) error {
	if v.Command != nil && v.Command.Priority == command.Emergency || !v.EditedBy.NoEmergencies && emergencyCall.MatchString(v.Script) {
		return by.Need(access.SendEmergencies, "changing, running or stopping a job that sends an emergency")
	}
	return nil
}

// Actor is who sends the commands of a run. What a script will send cannot be
// known beforehand, so the run lacks what anyone who set it going lacks.
func (j Job) Actor(run Run) access.Actor {
	return access.Actor{
		Kind: access.ByJob, Name: j.Title(),
		NoEmergencies: j.EditedBy.NoEmergencies || j.ResumedBy.NoEmergencies || run.RequestedBy.NoEmergencies,
		NoSettings:    j.EditedBy.NoSettings || j.ResumedBy.NoSettings || run.RequestedBy.NoSettings,
	}
}

// GainsRightFrom reports whether the job's runs lack a right that an editor has.
func (j Job) GainsRightFrom(editor access.Actor) bool {
	own := j.Actor(Run{})
	return own.NoEmergencies && !editor.NoEmergencies || own.NoSettings && !editor.NoSettings
}
