package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

type tokensCommands struct {
	Create tokensCreateCommand `cmd:"" help:"Make an API token, and print it this once."`
	List   tokensListCommand   `cmd:"" help:"List API tokens, oldest first."`
	Revoke tokensRevokeCommand `cmd:"" help:"End an API token at once."`
}

type tokensCreateCommand struct {
	Name string `arg:"" help:"What the token is for, such as billing."`
	accessFlags
	TTL *time.Duration `placeholder:"DURATION" help:"How long it lasts, such as 720h. By default, until it is revoked."`
	clientFlags
}

func (c *tokensCreateCommand) Run(ctx context.Context) error {
	access, err := c.access()
	if err != nil {
		return err
	}
	token, err := c.client().NewToken(ctx, api.NewToken{Name: c.Name, Access: access, TTL: (*fleet.Duration)(c.TTL)})
	if err != nil {
		return err
	}
	return c.print(token, func(t *table) {
		notef("This is the token %s. It is shown only once.", token.Name)
		t.row(token.Secret)
	})
}

type tokensListCommand struct{ clientFlags }

func (c *tokensListCommand) Run(ctx context.Context) error {
	tokens, err := api.Collect(c.client().Tokens(ctx), 0)
	if err != nil {
		return err
	}
	return c.print(listing[api.Token]{tokens}, func(t *table) {
		t.row("ID", "NAME", "USER", "ACCESS", "CREATED", "EXPIRES")
		for _, token := range tokens {
			t.row(token.ID, token.Name, token.User, describeAccess(token.Access), token.CreatedAt, timeOrNever(token.ExpiresAt))
		}
	})
}

type tokensRevokeCommand struct {
	Name string `arg:"" help:"The token's name or id."`
	clientFlags
}

func (c *tokensRevokeCommand) Run(ctx context.Context) error {
	tokens, err := api.Collect(c.client().Tokens(ctx), 0)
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
	if err := c.client().RevokeToken(ctx, tokens[0].ID); err != nil {
		return err
	}
	return c.print(tokens[0], func(t *table) { t.row(fmt.Sprintf("Revoked %s.", tokens[0].Name)) })
}
