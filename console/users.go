package console

import (
	"context"
	"net/http"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/service/people"
)

func (s *server) userRoutes() {
	route(s, "POST /users", http.StatusCreated, "Invite a user", s.inviteUser)
	route(s, "GET /users", http.StatusOK, "List users", s.listUsers)
	route(s, "GET /users/{name}", http.StatusOK, "Get a user", s.getUser)
	route(s, "PATCH /users/{name}", http.StatusOK, "Edit a user", s.editUser)
	register(s, operation("DELETE /users/{name}", http.StatusNoContent, "Delete a user"), s.deleteUser)
	route(s, "POST /users/{name}/link", http.StatusCreated, "Make a user a link", s.newLink)
}

func showUser(u access.User) api.User {
	return api.User{
		Name: u.Name, Access: u.Spelled(), Disabled: u.Disabled, HasPassword: u.PasswordHash != "",
		CreatedAt: u.CreatedAt, SignedInAt: optional(u.SignedInAt),
	}
}

func showLink(link people.Grant) api.OneTimeLink {
	return api.OneTimeLink{Code: link.Secret, Path: api.LinkPath + link.Secret, ExpiresAt: link.ExpiresAt}
}

type userNamed struct {
	Name string `path:"name"`
}

type forUser[T any] struct {
	Name string `path:"name"`
	Body T
}

func (s *server) inviteUser(ctx context.Context, in *struct{ Body api.NewUser }) (api.InvitedUser, error) {
	user, link, err := s.People.Invite(ctx, in.Body.Name, in.Body.Access)
	return api.InvitedUser{User: showUser(user), Link: showLink(link)}, err
}

func (s *server) listUsers(ctx context.Context, in *Paging) (api.Page[api.User], error) {
	users, err := s.People.Users(ctx, in.Cursor, in.Limit+1)
	if len(users) > in.Limit {
		return pageOf(users[:in.Limit], users[in.Limit-1].Name, showUser), err
	}
	return pageOf(users, "", showUser), err
}

func (s *server) getUser(ctx context.Context, in *userNamed) (api.User, error) {
	user, err := s.People.User(ctx, in.Name)
	return showUser(user), err
}

func (s *server) editUser(ctx context.Context, in *forUser[access.UserEdit]) (api.User, error) {
	user, err := s.People.EditUser(ctx, caller(ctx), in.Name, in.Body)
	if err != nil {
		return api.User{}, err
	}
	return showUser(*user), nil
}

func (s *server) deleteUser(ctx context.Context, in *userNamed) (*struct{}, error) {
	return nil, s.People.DeleteUser(ctx, caller(ctx), in.Name)
}

func (s *server) newLink(ctx context.Context, in *forUser[api.LinkRequest]) (api.OneTimeLink, error) {
	link, err := s.People.NewLink(ctx, in.Name, in.Body.Kind)
	return showLink(link), err
}
