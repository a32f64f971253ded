package fleet

// CheckEditor refuses a spec to someone who lacks a right that it needs. An HTTP call needs none.
func (s JobSpec) CheckEditor(by Actor) error {
	if s.Script != "" && by.NoScripts {
		return WriteScripts.Refuse("saving a job with a script")
	}
	return s.CheckHandler(by)
}

// CheckHandler keeps a job whose fixed command is an emergency from someone who could not send that.
func (s JobSpec) CheckHandler(by Actor) error {
	if s.Command == nil {
		return nil
	}
	return by.CheckPriority(s.Command.Priority, "changing or running a job that sends an emergency")
}

// Actor is who sends the commands of a run. What a script will send cannot be
// known beforehand, so the run lacks what anyone who set it going lacks.
func (j Job) Actor(run Run) Actor {
	return Actor{
		Kind: ByJob, Name: j.Title(),
		NoEmergencies: j.EditedBy.NoEmergencies || j.ResumedBy.NoEmergencies || run.RequestedBy.NoEmergencies,
	}
}
