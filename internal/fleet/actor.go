package fleet

import "time"

// An ActorKind says what sort of thing made a change.
type ActorKind string

const (
	ByPerson ActorKind = "person"
	ByJob    ActorKind = "job"
	ByEvent  ActorKind = "event" // its name is the event's id
	ByServer ActorKind = "server"
)

// An Actor is who or what made a change.
type Actor struct {
	Kind ActorKind `json:"kind"`
	Name string    `json:"name,omitempty"`
}

// A Token lets a person or a program use the API.
type Token struct {
	Name      string    `json:"name"`
	Hash      KeyHash   `json:"hash"`
	CreatedAt time.Time `json:"created_at"`
}
