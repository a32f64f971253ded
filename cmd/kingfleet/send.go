package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// sendPatience is short, so that an operator soon learns that a command did not go out.
const sendPatience = 10 * time.Second

type sendCommand struct {
	Name        string `arg:"" help:"The command, such as shed, restore or report_state."`
	targetFlags `group:"Target (a device must match every flag given):"`

	Param      []string        `sep:"none" placeholder:"KEY=VALUE" help:"A parameter: JSON if it parses as such, else text. A temperature may be in °F, as in target_c=80F."`
	Emergency  bool            `help:"Go ahead of ordinary commands."`
	For        *fleet.Duration `placeholder:"DURATION" help:"End the command this long after it starts, such as 2h."`
	StartsAt   time.Time       `type:"time" placeholder:"TIME" help:"Start at this RFC 3339 time instead of at once."`
	TTL        *fleet.Duration `placeholder:"DURATION" help:"Stop trying to deliver after this long."`
	ReplaceKey string          `placeholder:"KEY" help:"Take the place of the earlier command with this key."`

	rolloutFlags `group:"Rollout:"`

	DryRun      bool          `help:"Check the command and count its audience, but send nothing."`
	Wait        bool          `help:"Show live counts until every device has answered."`
	WaitTimeout time.Duration `placeholder:"DURATION" help:"Wait, but for no longer than this."`
	Yes         bool          `short:"y" help:"Send to a group without asking."`
	clientFlags
}

func (c *sendCommand) Run(ctx context.Context) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	client := c.client()
	preview, err := client.Preview(ctx, request)
	if err != nil {
		return err
	}
	if c.DryRun {
		notef("This is a dry run; nothing was sent.")
		return c.print(preview, func(t *table) {
			describeTerms(t, preview.Terms)
			t.row("Audience", describeAudience(preview))
		})
	}
	if request.Target.Device == nil {
		notef("%s %s to %s: %s.", preview.Name, preview.Params, preview.Target, describeAudience(preview))
		if preview.Lasting && preview.ManyHomes {
			notef("This has no end: it overwrites each resident's own setting until it is changed or undone. For a while only, send shed.")
		}
		if !c.Yes {
			if err := confirm(ctx, "Send it?"); err != nil {
				return err
			}
		}
	} else if preview.Exempt+preview.Limited+len(preview.Passed) > 0 {
		notef("%s.", describeAudience(preview))
	}

	key := uuid.NewString()
	command, err := persist(ctx, sendPatience, func() (api.Command, error) { return client.Send(ctx, request, key) })
	if api.Transient(err) {
		return fmt.Errorf("%w\nThe command may have been accepted; see `kingfleet commands list` before you send it again", err)
	} else if err != nil {
		return err
	}

	var outcome error
	if c.Wait || c.WaitTimeout > 0 {
		command, outcome = await(ctx, client, command, c.WaitTimeout)
	}
	return errors.Join(c.print(command, func(t *table) { describeCommand(t, command) }), outcome)
}

func (c *sendCommand) request() (r command.CommandRequest, err error) {
	r = command.CommandRequest{Name: c.Name, StartsAt: c.StartsAt, For: c.For, TTL: c.TTL, ReplaceKey: c.ReplaceKey, Rollout: c.plan()}
	if c.Emergency {
		r.Priority = command.Emergency
	}
	if r.Target, err = c.target(); err != nil {
		return r, err
	}
	if c.Name == command.Shed && c.For == nil {
		return r, usagef("shed needs an end; add a length, such as --for 2h")
	}
	r.Params, err = encodeParams(c.Name, c.Param)
	return r, err
}

func describeAudience(p api.Preview) string {
	counts := fmt.Sprintf("%d online, %d offline, %d exempt", p.Online, p.Offline, p.Exempt)
	if p.Limited > 0 {
		counts += fmt.Sprintf(", %d limited: %s", p.Limited, describeLimits(p.LimitedBy))
	}
	if len(p.Passed) > 0 {
		counts += "; as an emergency, it also reaches " + describeLimits(p.Passed)
	}
	return fmt.Sprintf("%s (%s)", plural(p.Total, "device"), counts)
}
