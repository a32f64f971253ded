package people

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

type TokenCommands struct {
	Create tokensCreateCommand `cmd:"" help:"Make an API token, and print it this once."`
	List   tokensListCommand   `cmd:"" help:"List API tokens, oldest first."`
	Revoke tokensRevokeCommand `cmd:"" help:"End an API token at once."`
}

type tokensCreateCommand struct {
	Name string `arg:"" help:"What the token is for, such as billing."`
	accessFlags
	TTL *time.Duration `placeholder:"DURATION" help:"How long it lasts, such as 720h. By default, until it is revoked."`
	cli.Connection
}

func (c *tokensCreateCommand) Run(ctx context.Context) error {
	access, err := c.access()
	if err != nil {
		return err
	}
	request := api.NewToken{Name: c.Name, Access: access, TTL: (*fleet.Duration)(c.TTL)}
	return cli.Show(ctx, c.Connection, http.MethodPost, "/tokens", request, func(t *cli.Table, token api.IssuedToken) {
		cli.Notef("This is the token %s. It is shown only once.", token.Name)
		t.Row(token.Secret)
	})
}

type tokensListCommand struct{ cli.Connection }

func (c *tokensListCommand) Run(ctx context.Context) error {
	tokens := api.List[api.Token](ctx, c.Client(), "/tokens", nil)
	return cli.List(c.OutputFlag, tokens, 0, []any{"ID", "NAME", "USER", "ACCESS", "CREATED", "EXPIRES"}, func(t *cli.Table, token api.Token) {
		access := describeAccess(token.Access)
		if token.Suspended {
			access = "none, for now"
		} else if token.Granted != nil {
			access += " (made as " + describeAccess(*token.Granted) + ")"
		}
		t.Row(token.ID, token.Name, token.User, access, token.CreatedAt, timeOrNever(token.ExpiresAt))
	})
}

type tokensRevokeCommand struct {
	Name string `arg:"" help:"The token's name or id."`
	cli.Connection
}

func (c *tokensRevokeCommand) Run(ctx context.Context) error {
	tokens, err := api.Collect(api.List[api.Token](ctx, c.Client(), "/tokens", nil), 0)
	if err != nil {
		return err
	}
	tokens = slices.DeleteFunc(tokens, func(token api.Token) bool { return token.ID != c.Name && token.Name != c.Name })
	switch {
	case len(tokens) == 0:
		return fmt.Errorf("there is no token %q; see kingfleet tokens list", c.Name)
	case len(tokens) > 1:
		return fmt.Errorf("%d tokens are named %q; give the id of one, from kingfleet tokens list", len(tokens), c.Name)
	}
	if err := c.Client().Delete(ctx, api.Path("/tokens", tokens[0].ID)); err != nil {
		return err
	}
	return c.Print(tokens[0], func(t *cli.Table) { t.Row(fmt.Sprintf("Revoked %s.", tokens[0].Name)) })
}
