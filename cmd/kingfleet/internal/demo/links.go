package demo

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

var (
	administrator = api.NewUser{Name: "demo", Access: api.Access{Role: access.Administrator}}
	resident      = api.NewUser{Name: "resident", Access: api.Access{
		Role: access.Resident, HousingUnit: neighborhoods[0] + "-1",
		Since: time.Now().AddDate(0, 0, -7), // before the simulated past
	}}
)

// signInLink returns an address that opens the console as user, whom an earlier run may have added.
func signInLink(ctx context.Context, client *api.Client, user api.NewUser) (string, error) {
	_, err := api.Call[api.InvitedUser](ctx, client, http.MethodPost, "/users", user)
	if problem, ok := errors.AsType[*api.Problem](err); err != nil && (!ok || problem.Status != http.StatusConflict) {
		return "", err
	}
	link, err := api.Call[api.OneTimeLink](ctx, client, http.MethodPost, "/users/"+user.Name+"/link", api.LinkRequest{Kind: access.SignInLink})
	return client.URL + link.Path, err
}
