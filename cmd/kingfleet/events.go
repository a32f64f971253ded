package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

type eventsCommands struct {
	Create eventsCreateCommand `cmd:"" help:"Schedule an event, after a preview of it."`
	List   eventsListCommand   `cmd:"" help:"List events, newest first."`
	Show   eventsShowCommand   `cmd:"" help:"Show an event and its commands."`
	Change eventsChangeCommand `cmd:"" help:"Extend an event, or change how much it asks for."`
	Cancel eventsCancelCommand `cmd:"" help:"End an event; its units resume over the restore."`
	Report eventsReportCommand `cmd:"" help:"Show what an event delivered."`
}

type eventsCreateCommand struct {
	Name        string `arg:"" help:"What to call the event."`
	targetFlags `group:"Target (a device must match every flag given):"`

	ReduceKW       float64         `name:"reduce-kw" required:"" placeholder:"KW" help:"The load to take off."`
	For            fleet.Duration  `required:"" placeholder:"DURATION" help:"How long to hold it off, such as 2h."`
	StartsAt       time.Time       `type:"time" placeholder:"TIME" help:"Start at this RFC 3339 time, instead of as soon as any pre-cooling allows."`
	Emergency      bool            `help:"Pass the program's limits, and hold back no control group."`
	Ceiling        string          `placeholder:"DEGREES" help:"The indoor temperature at which a unit cools again, such as 29 (the default) or 84F."`
	Precool        fleet.Duration  `placeholder:"DURATION" help:"Cool ahead of the start for this long."`
	Restore        *fleet.Duration `placeholder:"DURATION" help:"Spread the units' return over this long; 1h by default."`
	ControlPercent *float64        `placeholder:"PERCENT" help:"The share of chosen devices to hold back; 10 by default."`
	Zone           string          `placeholder:"ZONE" help:"The time zone of the baseline's days; UTC by default."`

	DryRun bool `help:"Show the preview, but create nothing."`
	Yes    bool `short:"y" help:"Create it without asking."`
	clientFlags
}

func (c *eventsCreateCommand) Run(ctx context.Context) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	client := c.client()
	preview, err := client.PreviewEvent(ctx, request)
	if err != nil {
		return err
	}
	if c.DryRun {
		notef("This is a dry run; nothing was created.")
		return c.print(preview, func(t *table) { describeEventPreview(t, preview) })
	}
	notef("%s off %s: %s.", kilowatts(preview.ReduceKW), preview.Target, describeOffer(preview))
	if !c.Yes {
		if err := confirm(ctx, "Create it?"); err != nil {
			return err
		}
	}
	key := uuid.NewString()
	event, err := persist(ctx, sendPatience, func() (api.Event, error) { return client.CreateEvent(ctx, request, key) })
	if api.Transient(err) {
		return fmt.Errorf("%w\nThe event may have been created; see `kingfleet events list` before you create it again", err)
	}
	return c.printEvent(event, err)
}

func (c *eventsCreateCommand) request() (r event.EventRequest, err error) {
	r = event.EventRequest{
		Name: c.Name, ReduceKW: c.ReduceKW, StartsAt: c.StartsAt, For: &c.For,
		Precool: c.Precool, Restore: c.Restore, ControlPercent: c.ControlPercent, Zone: c.Zone,
	}
	if c.Emergency {
		r.Priority = command.Emergency
	}
	if c.Ceiling != "" {
		_, text := inCelsius(command.Shed, "ceiling_c", c.Ceiling)
		celsius, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return r, usagef("--ceiling is %q; give a temperature, such as 29 or 84F", c.Ceiling)
		}
		r.CeilingC = &celsius
	}
	r.Target, err = c.target()
	return r, err
}

type eventsListCommand struct {
	Open  bool `help:"Only events that have not finished."`
	Limit uint `default:"100" help:"The most to list; 0 for all."`
	clientFlags
}

func (c *eventsListCommand) Run(ctx context.Context) error {
	events, err := firstOf(c.client().Events(ctx, c.Open), c.Limit)
	if err != nil {
		return err
	}
	return c.print(listing[api.Event]{events}, func(t *table) {
		t.row("ID", "NAME", "PHASE", "STARTS", "ENDS", "TARGET", "ASKED", "CALLED")
		for _, e := range events {
			t.row(e.ID, e.Name, e.Phase, e.StartsAt, e.EndsAt, e.Target, kilowatts(e.ReduceKW), e.Called)
		}
	})
}

type oneEvent struct {
	ID string `arg:"" help:"The event's id."`
	clientFlags
}

type eventsShowCommand struct{ oneEvent }

func (c *eventsShowCommand) Run(ctx context.Context) error {
	return c.printEvent(c.client().Event(ctx, c.ID))
}

type eventsChangeCommand struct {
	oneEvent
	ReduceKW *float64  `name:"reduce-kw" placeholder:"KW" help:"The load to take off from now on."`
	EndsAt   time.Time `type:"time" placeholder:"TIME" help:"The new end, as an RFC 3339 time."`
}

func (c *eventsChangeCommand) Run(ctx context.Context) error {
	if c.ReduceKW == nil && c.EndsAt.IsZero() {
		return usagef("there is nothing to change; give --reduce-kw or --ends-at")
	}
	return c.printEvent(c.client().EditEvent(ctx, c.ID, event.EventEdit{ReduceKW: c.ReduceKW, EndsAt: c.EndsAt}))
}

type eventsCancelCommand struct{ oneEvent }

func (c *eventsCancelCommand) Run(ctx context.Context) error {
	return c.printEvent(c.client().CancelEvent(ctx, c.ID))
}

func (f outputFlag) printEvent(e api.Event, err error) error {
	if err != nil {
		return err
	}
	return f.print(e, func(t *table) {
		t.row("ID", e.ID)
		describeEventTerms(t, e.EventTerms)
		t.row("Created", fmt.Sprintf("%s by %s", timestamp(e.CreatedAt), cmp.Or(e.CreatedBy.Name, string(e.CreatedBy.Kind))))
		t.row("Phase", e.Phase)
		if e.PlannedAt != nil {
			t.row("Devices", fmt.Sprintf("%s; %d opted out", describeRoster(e.Called, e.Reserves, e.Control), e.OptOuts))
		}
		if e.EstimatedKW != nil {
			t.row("Steering at", kilowatts(*e.EstimatedKW))
		}
		t.section(len(e.Calls), "COMMAND", "CALL", "FROM", "UNTIL", "DEVICES")
		for _, call := range e.Calls {
			t.row(call.CommandID, call.Kind, call.From, call.Until, call.Devices)
		}
	})
}

func describeEventTerms(t *table, terms event.EventTerms) {
	t.row("Event", describeName(api.Terms{Name: terms.Name, Priority: terms.Priority}))
	t.row("Asked", fmt.Sprintf("%s off %s", kilowatts(terms.ReduceKW), terms.Target))
	if terms.Precool > 0 {
		t.row("Pre-cooling", terms.Precool)
	}
	t.row("Starts", terms.StartsAt)
	t.row("Ends", terms.EndsAt)
	t.row("Restore", terms.Restore)
	t.row("Ceiling", bothScales(terms.CeilingC, freezingF))
}

func describeEventPreview(t *table, p event.EventPreview) {
	describeEventTerms(t, p.EventTerms)
	t.row("Eligible", fmt.Sprintf("%d of %s, drawing %s", p.Eligible, plural(p.Total, "device"), kilowatts(p.LoadKW)))
	t.row("Offer", describeOffer(p))
	t.section(len(p.LeftOut), "LEFT OUT", "DEVICES", "SUCH AS")
	for _, group := range p.LeftOut {
		t.row(group.Reason, group.Count, group.Devices[0])
	}
}

func describeOffer(p event.EventPreview) string {
	offer := kilowatts(p.OfferedKW) + " on offer"
	if p.ShortfallKW > 0 {
		offer += ", which is " + kilowatts(p.ShortfallKW) + " short"
	}
	return offer + "; " + describeRoster(p.Called, p.Reserves, p.Control)
}

func describeRoster(called, reserves, control int) string {
	return fmt.Sprintf("%d called, %d in reserve, %d in the control group", called, reserves, control)
}

func kilowatts(kw float64) string { return rounded(kw, 1) + " kW" }
