package people

import (
	"context"
	"errors"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/store"
)

// An account is a user and their credentials, as read for one change. With a nil
// User, it holds the credentials that belong to nobody.
type account struct {
	store.PeopleChange
	credentials []access.Credential // oldest first, less those that the change revokes
}

// change applies an edit to an account, and again if another writer came between.
func (s *Service) change(ctx context.Context, name string, edit func(*account) error) (user *access.User, err error) {
	for {
		var a account
		if name != "" {
			user, err := s.store.User(ctx, name)
			if err != nil {
				return nil, err
			}
			user.Version++
			a.User = &user
		}
		if a.credentials, err = s.store.CredentialsOf(ctx, name); err != nil {
			return nil, err
		}
		slices.SortFunc(a.credentials, byAge)
		if err := edit(&a); err != nil {
			return nil, err
		}
		if err := s.store.ChangePeople(ctx, a.PeopleChange); !errors.Is(err, store.ErrStale) {
			return a.User, err
		}
	}
}

func byAge(a, b access.Credential) int { return a.CreatedAt.Compare(b.CreatedAt) }

type selector func(access.Credential) bool

func ofKind(kinds ...access.CredentialKind) selector {
	return func(c access.Credential) bool { return slices.Contains(kinds, c.Kind) }
}

func withID(id string) selector { return func(c access.Credential) bool { return c.ID == id } }

func (a *account) find(chosen selector) []access.Credential {
	return slices.DeleteFunc(slices.Clone(a.credentials), func(c access.Credential) bool { return !chosen(c) })
}

// revoke reports whether it found anything to revoke.
func (a *account) revoke(chosen selector) bool {
	found := a.find(chosen)
	for _, c := range found {
		a.Revoke = append(a.Revoke, c.ID)
	}
	a.credentials = slices.DeleteFunc(a.credentials, chosen)
	return len(found) > 0
}

func (a *account) issue(grant Grant) { a.Issue = append(a.Issue, grant.Credential) }
