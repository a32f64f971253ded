package fleet

// An ActorKind says what sort of thing made a change.
type ActorKind string

const (
	ByPerson ActorKind = "person"
	ByJob    ActorKind = "job"
	ByEvent  ActorKind = "event" // its name is the event's id
	ByServer ActorKind = "server"
)

// An Actor is who or what made a change. It carries the rights that it lacks
// wherever the change leads: into a job's version, a run and a command.
type Actor struct {
	Kind ActorKind `json:"kind"`
	Name string    `json:"name,omitempty"`

	// ID tells apart people and tokens that have, or once had, the same name.
	ID string `json:"-"`

	NoEmergencies bool `json:"no_emergencies,omitempty"`
	NoSettings    bool `json:"no_settings,omitempty"`
	NoScripts     bool `json:"-"`
}

// CheckPriority refuses an emergency to an actor without that right. doing is what it tried.
func (a Actor) CheckPriority(priority Priority, doing string) error {
	if priority != Emergency || !a.NoEmergencies {
		return nil
	}
	return a.refuse(SendEmergencies, doing)
}

// CheckSettings refuses an actor who may not send a lasting setting to more than one home.
func (a Actor) CheckSettings(doing string) error {
	if !a.NoSettings {
		return nil
	}
	return a.refuse(SendSettings, doing)
}

func (a Actor) refuse(right Right, doing string) error {
	if a.Kind == ByJob {
		return Forbiddenf("%s needs the right %s, which whoever last saved, resumed or started this job lacks; have someone with that right do so", doing, right)
	}
	return right.Refuse(doing)
}
