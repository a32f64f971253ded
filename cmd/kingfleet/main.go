// Kingfleet schedules commands for fleets of devices. This one program is the
// server, its command-line client and a simulator.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/kingfleet/kingfleet/internal/api"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

type commandLine struct {
	serverCommands

	Send         sendCommand          `cmd:"" help:"Send a command to a device or a group."`
	Commands     commandsCommands     `cmd:"" help:"Follow and cancel commands."`
	Devices      devicesCommands      `cmd:"" help:"Enroll and inspect devices."`
	HousingUnits housingUnitsCommands `cmd:"" help:"Show a home, and begin or end its exemption."`
	AllowList    allowListCommands    `cmd:"" help:"Let devices enroll themselves with a factory secret."`
	Gateways     gatewaysCommands     `cmd:"" help:"Enroll and look after gateways."`
	Load         loadCommand          `cmd:"" help:"Show the load now, and its recent rollups."`
	Jobs         jobsCommands         `cmd:"" help:"Schedule, run and follow jobs."`
	Alerts       alertsCommand        `cmd:"" help:"List the alerts, newest first."`
	Namespaces   namespacesCommand    `cmd:"" help:"List the services that jobs can call by name."`
	Events       eventsCommands       `cmd:"" help:"Ask for kilowatts, and prove them."`
	Measure      measureCommand       `cmd:"" help:"Show what a shed gave, or any target in a past window, by earlier days."`
	Cluster      clusterCommands      `cmd:"" help:"Show and rebalance the ring."`
	Users        usersCommands        `cmd:"" help:"Invite people, and say what they may do."`
	Tokens       tokensCommands       `cmd:"" help:"Make and revoke API tokens."`
	Audit        auditCommand         `cmd:"" help:"List who changed what, newest first."`
	Cron         cronCommands         `cmd:"" help:"Try out a schedule."`
	Version      versionCommand       `cmd:"" help:"Print this program's version."`
	Completion   completionCommand    `cmd:"" help:"Print the script that lets a shell complete commands and flags."`
}

// A usageError is a fault in the command line that shows only once a command runs.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once

	serveScriptIfWorker()
	parser := newParser(ctx)
	kongplete.Complete(parser) // exits, if a shell is asking
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		exit(exitUsage, fmt.Errorf("%w (see --help)", withoutSecrets(err)))
	}
	err = command.Run()
	switch problem, refused := errors.AsType[*api.Problem](err); {
	case errors.As(err, new(usageError)):
		exit(exitUsage, err)
	case refused && problem.Status == http.StatusUnauthorized:
		exit(exitFailed, errors.New("the server wants a valid token; put one in KINGFLEET_TOKEN"))
	case err != nil:
		exit(exitFailed, err)
	}
}

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&commandLine{},
		kong.Name("kingfleet"),
		kong.Description("Schedule commands for a fleet of devices."),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.NamedMapper("time", kong.MapperFunc(decodeTime)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
}

// decodeTime replaces kong's message, which quotes Go's layout string.
func decodeTime(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("time", &text); err != nil {
		return err
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return fmt.Errorf("%q is not a time with its zone; write one such as 2026-07-23T16:00:00-05:00", text)
	}
	target.Set(reflect.ValueOf(at))
	return nil
}

func exit(status int, err error) {
	fmt.Fprintln(os.Stderr, "kingfleet:", harmlessLines(err.Error()))
	os.Exit(status)
}
