package jobs

import (
	"cmp"
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/format/cron"
)

const maxCronCount = 100_000

type CronCommands struct {
	Next cronNextCommand `cmd:"" help:"Print the next times of a schedule, in UTC. Needs no server."`
}

type cronNextCommand struct {
	Expression string    `arg:"" help:"A schedule in quotes, such as \"0 0 14 ? * MON-FRI\"."`
	Zone       string    `default:"UTC" help:"The time zone of the expression, such as America/Chicago."`
	After      time.Time `type:"time" placeholder:"TIME" help:"Start after this RFC 3339 time instead of now."`
	Count      int       `default:"5" help:"How many times to print."`
	cli.OutputFlag
}

func (c *cronNextCommand) Run() error {
	if c.Count < 1 || c.Count > maxCronCount {
		return cli.Usagef("--count is %d; give a number from 1 to %d", c.Count, maxCronCount)
	}
	schedule, err := cron.Parse(c.Expression, c.Zone)
	if err != nil {
		return err
	}
	times := []time.Time{}
	for after := cmp.Or(c.After, time.Now()); len(times) < c.Count; {
		due, ok := schedule.Next(after)
		if !ok {
			cli.Notef("The schedule has no time after %s.", cli.Timestamp(after))
			break
		}
		times, after = append(times, due), due
	}
	return c.Print(cli.Listing[time.Time]{Items: times}, func(t *cli.Table) {
		for _, due := range times {
			t.Row(due)
		}
	})
}
