package people

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// adminTokenName is kept for the token that the server is started with.
const adminTokenName = "admin"

// A Welcome holds the secrets with which to take charge of a new server. Either may be empty.
type Welcome struct {
	SetUpCode string // made at each start while there is no user
	Token     string // made if there is neither a user nor a token
}

// SetUp runs at each start. adminToken, if given, replaces the one given before.
func (s *Service) SetUp(ctx context.Context, adminToken string) (welcome Welcome, err error) {
	err = s.checkNoUsers(ctx)
	if err != nil && !errors.Is(err, errDeadLink) {
		return Welcome{}, err
	}
	noUsers := err == nil
	_, err = s.change(ctx, "", func(a *account) error {
		welcome = Welcome{}
		if noUsers {
			link := newLink(access.SetUpLink, "")
			a.issue(link)
			welcome.SetUpCode = link.Secret
		}
		if adminToken != "" {
			a.setAdminToken(adminToken)
		} else if noUsers && len(a.find(ofKind(access.Token))) == 0 {
			welcome.Token = fleet.NewKey()
			a.setAdminToken(welcome.Token)
		}
		return nil
	})
	return welcome, err
}

func (a *account) setAdminToken(secret string) {
	token := access.NewCredential(access.Token, secret, "", time.Now(), 0)
	token.Name, token.Access = adminTokenName, access.Access{Role: access.Administrator}
	a.revoke(func(c access.Credential) bool { return c.Name == adminTokenName && c.ID != token.ID })
	if len(a.find(withID(token.ID))) == 0 {
		a.issue(Grant{Credential: token})
	}
}

// checkNoUsers is what keeps a set-up link alive.
func (s *Service) checkNoUsers(ctx context.Context) error {
	users, err := s.store.ListUsers(ctx, "", 1)
	if len(users) > 0 {
		return errDeadLink
	}
	return err
}

// makeFirstUser revokes every node's set-up link, so that of two used at once, one fails.
func (s *Service) makeFirstUser(ctx context.Context, a *account, name string) error {
	user, err := newUser(name, access.Access{Role: access.Administrator})
	if err != nil {
		return err
	}
	a.User = &user
	a.revoke(ofKind(access.SetUpLink))
	return s.checkNoUsers(ctx)
}
