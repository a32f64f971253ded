package fleet

import "regexp"

var emergencyCall = regexp.MustCompile(`\.\s*Emergency\s*\(`)

// CheckEditor refuses a spec to someone who lacks a right that it needs. An HTTP call needs none.
func (s JobSpec) CheckEditor(by Actor) error {
	switch {
	case s.Script != "" && by.NoScripts:
		return WriteScripts.Refuse("saving, replacing or deleting a job with a script")
	case s.Command != nil:
		return by.CheckPriority(s.Command.Priority, "saving a job that sends an emergency")
	}
	return nil
}

// CheckHandler keeps a job that sends an emergency from someone who could not send that.
// A script is taken to send one if it calls Emergency, and its author had the right.
func (v JobVersion) CheckHandler(by Actor) error {
	if v.Command != nil && v.Command.Priority == Emergency || !v.EditedBy.NoEmergencies && emergencyCall.MatchString(v.Script) {
		return by.CheckPriority(Emergency, "changing, running or stopping a job that sends an emergency")
	}
	return nil
}

// Actor is who sends the commands of a run. What a script will send cannot be
// known beforehand, so the run lacks what anyone who set it going lacks.
func (j Job) Actor(run Run) Actor {
	return Actor{
		Kind: ByJob, Name: j.Title(),
		NoEmergencies: j.EditedBy.NoEmergencies || j.ResumedBy.NoEmergencies || run.RequestedBy.NoEmergencies,
		NoSettings:    j.EditedBy.NoSettings || j.ResumedBy.NoSettings || run.RequestedBy.NoSettings,
	}
}

// GainsRightFrom reports whether the job's runs lack a right that an editor has.
func (j Job) GainsRightFrom(editor Actor) bool {
	own := j.Actor(Run{})
	return own.NoEmergencies && !editor.NoEmergencies || own.NoSettings && !editor.NoSettings
}
