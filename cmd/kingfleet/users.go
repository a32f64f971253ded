package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

type usersCommands struct {
	Invite usersInviteCommand `cmd:"" help:"Add a user, and print the link that lets them in."`
	List   usersListCommand   `cmd:"" help:"List users by name."`
	Edit   usersEditCommand   `cmd:"" help:"Change a user's access, or disable them."`
	Link   usersLinkCommand   `cmd:"" help:"Print a new link, with which a user resets their password."`
	Delete usersDeleteCommand `cmd:"" help:"Remove a user, with their sessions and tokens."`
}

// accessFlags say what a new user or token may do.
type accessFlags struct {
	Role        access.Role    `required:"" enum:"administrator,operator,viewer,resident" help:"One of ${enum}."`
	Rights      []access.Right `placeholder:"RIGHT" help:"For an operator: any of emergencies, scripts and settings."`
	HousingUnit string         `placeholder:"ID" help:"A resident's home."`
	Since       time.Time      `type:"time" placeholder:"TIME" help:"The RFC 3339 time of the earliest reading that a resident sees; by default now."`
}

func (f accessFlags) access() (access.Access, error) {
	if err := access.Access(f).Validate(); err != nil {
		return access.Access{}, usageError{err}
	}
	return access.Access(f), nil
}

func describeAccess(a access.Access) string {
	if a.Role == access.Resident {
		if a.Since.IsZero() {
			return "resident of " + a.HousingUnit
		}
		return "resident of " + a.HousingUnit + " since " + timestamp(a.Since)
	}
	words := string(a.Role)
	if a.Role == access.Operator {
		for _, right := range a.Rights {
			words += ", " + string(right)
		}
	}
	return words
}

func timeOrNever(at *time.Time) string {
	if at == nil {
		return "never"
	}
	return timestamp(*at)
}

type userArgument struct {
	Name string `arg:"" help:"The user's name, such as their email address."`
	clientFlags
}

type usersInviteCommand struct {
	userArgument
	accessFlags
}

func (c *usersInviteCommand) Run(ctx context.Context) error {
	access, err := c.access()
	if err != nil {
		return err
	}
	user, err := c.client().Invite(ctx, api.NewUser{Name: c.Name, Access: access})
	if err != nil {
		return err
	}
	return c.printLink(user, user.Link)
}

func (a userArgument) printLink(result any, link api.OneTimeLink) error {
	return a.print(result, func(t *table) {
		notef("Give %s this link. It works once, until %s.", a.Name, timestamp(link.ExpiresAt))
		t.row(strings.TrimRight(string(a.URL), "/") + link.Path)
	})
}

type usersListCommand struct {
	Limit uint `help:"The most to list; all by default."`
	clientFlags
}

func (c *usersListCommand) Run(ctx context.Context) error {
	users, err := firstOf(c.client().Users(ctx), c.Limit)
	if err != nil {
		return err
	}
	return c.print(listing[api.User]{users}, func(t *table) { t.users(users...) })
}

func (t *table) users(users ...api.User) {
	t.row("NAME", "ACCESS", "STATUS", "LAST SIGN-IN")
	for _, u := range users {
		status := "active"
		if u.Disabled {
			status = "disabled"
		} else if u.SignedInAt == nil {
			status = "invited"
		}
		t.row(u.Name, describeAccess(u.Access), status, timeOrNever(u.SignedInAt))
	}
}

type usersEditCommand struct {
	userArgument
	Role        *access.Role   `enum:"administrator,operator,viewer,resident" help:"One of ${enum}. A new role starts with no rights."`
	Rights      []access.Right `xor:"rights" placeholder:"RIGHT" help:"All the rights that an operator is to have, of emergencies, scripts and settings."`
	NoRights    bool           `xor:"rights" help:"Take an operator's rights away."`
	HousingUnit *string        `placeholder:"ID" help:"A resident's home."`
	Since       time.Time      `type:"time" placeholder:"TIME" help:"The RFC 3339 time of the earliest reading that a resident sees. A new home sets it to now."`
	Disable     *bool          `negatable:"enable" help:"Shut the user and their tokens out, or let them in again."`
}

func (c *usersEditCommand) Run(ctx context.Context) error {
	edit := access.UserEdit{Role: c.Role, HousingUnit: c.HousingUnit, Disabled: c.Disable}
	if len(c.Rights) > 0 || c.NoRights {
		edit.Rights = new(append([]access.Right{}, c.Rights...))
	}
	if !c.Since.IsZero() {
		edit.Since = &c.Since
	}
	if edit == (access.UserEdit{}) {
		return usagef("there is nothing to change; give --role, --rights, --no-rights, --housing-unit, --since, --disable or --enable")
	}
	user, err := c.client().EditUser(ctx, c.Name, edit)
	if err != nil {
		return err
	}
	return c.print(user, func(t *table) { t.users(user) })
}

type usersLinkCommand struct {
	userArgument
	SignIn bool `help:"Make a link that signs the user in, and leaves their password as it is."`
}

func (c *usersLinkCommand) Run(ctx context.Context) error {
	kind := access.InvitationLink
	if c.SignIn {
		kind = access.SignInLink
	}
	link, err := c.client().NewLink(ctx, c.Name, kind)
	if err != nil {
		return err
	}
	return c.printLink(link, link)
}

type usersDeleteCommand struct{ userArgument }

func (c *usersDeleteCommand) Run(ctx context.Context) error {
	if err := c.client().DeleteUser(ctx, c.Name); err != nil {
		return err
	}
	return c.print(struct{}{}, func(t *table) { t.row(fmt.Sprintf("Deleted %s.", c.Name)) })
}
