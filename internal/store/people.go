package store

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// A PeopleChange happens whole or not at all. It is ErrStale if User does not
// follow the stored one, or if a credential to revoke is already gone.
type PeopleChange struct {
	User   *access.User // saved, or with Delete, removed
	Delete bool
	Revoke []string // ids
	Issue  []access.Credential
}

// People keeps users and their credentials. There may be a user for every home,
// so no method reads them all.
type People interface {
	ChangePeople(ctx context.Context, change PeopleChange) error

	User(ctx context.Context, name string) (access.User, error)

	// ListUsers returns the users whose names follow after, in order.
	ListUsers(ctx context.Context, after string, limit int) ([]access.User, error)

	Credential(ctx context.Context, id string) (access.Credential, error)

	// CredentialsOf returns a user's credentials, or for "", those that belong to nobody. They are in no order.
	CredentialsOf(ctx context.Context, user string) ([]access.Credential, error)

	// Tokens returns everyone's API tokens, in no order.
	Tokens(ctx context.Context) ([]access.Credential, error)

	// PruneCredentials forgets those that have expired.
	PruneCredentials(ctx context.Context, now time.Time) error
}
