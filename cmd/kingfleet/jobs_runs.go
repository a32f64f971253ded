package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/format/jobfile"
)

const runPoll = 100 * time.Millisecond

type jobsRunCommand struct {
	jobArgument
	Param []string `sep:"none" placeholder:"KEY=VALUE" help:"A parameter for this run, in place of the job's own."`
	Wait  bool     `help:"Wait for the run to end, and fail unless it succeeds."`
	clientFlags
}

func (c *jobsRunCommand) Run(ctx context.Context) error {
	client := c.client()
	job, err := findJob(ctx, client, c.Job)
	if err != nil {
		return err
	}
	command := ""
	if job.Command != nil {
		command = job.Command.Name
	}
	params, err := encodeParams(command, c.Param)
	if err != nil {
		return err
	}
	run, err := client.RunJob(ctx, job.ID, params)
	for id := run.ID; err == nil && c.Wait && run.Status.Open(); {
		pause(ctx, runPoll)
		run, err = persist(ctx, restartPatience, func() (api.Run, error) { return client.Run(ctx, id) })
	}
	if err != nil {
		return err
	}
	return cmp.Or(c.print(run, func(t *table) { describeRun(t, run) }), failureOf(run.Status))
}

func failureOf(status job.RunStatus) error {
	if status.Open() || status == job.RunSucceeded {
		return nil
	}
	return fmt.Errorf("the run ended as %s", status)
}

type jobsTestCommand struct {
	File    string         `arg:"" help:"The script; - reads standard input."`
	Param   []string       `sep:"none" placeholder:"KEY=VALUE" help:"A parameter for the script."`
	Job     string         `help:"Let the script read this job's state."`
	Timeout fleet.Duration `default:"1m" help:"How long the script may take."`
	clientFlags
}

func (c *jobsTestCommand) Run(ctx context.Context) error {
	source, err := readFileOrStdin(c.File, readScript)
	if err != nil {
		return err
	}
	test := api.ScriptTest{Script: source, Timeout: c.Timeout}
	if test.Params, err = encodeParams("", c.Param); err != nil {
		return err
	}
	if test.JobID, err = findJobID(ctx, c.client(), c.Job); err != nil {
		return err
	}
	trial, err := c.client().TestScript(ctx, test)
	if err != nil {
		return err
	}
	notef("This is a test run; nothing was sent or changed.")
	return cmp.Or(c.print(trial, func(t *table) {
		t.row("Status", trial.Status)
		t.row("Took", trial.Duration)
		t.field("Error", trial.Error)
		describeOutput(t, trial.RunOutput)
	}), failureOf(trial.Status))
}

// readScript drops the byte order mark that some editors write.
func readScript(r io.Reader) (string, error) {
	source, err := io.ReadAll(transform.NewReader(io.LimitReader(r, jobfile.MaxBytes), unicode.BOMOverride(encoding.UTF8Validator)))
	return string(source), err
}

type jobsRunsCommand struct {
	Job    string        `arg:"" optional:"" help:"Only this job's, as NAME, GROUP/NAME or its id."`
	Status job.RunStatus `help:"Only runs with this status. Queued ones are listed only this way."`
	Limit  uint          `default:"20" help:"The most to list; 0 for all."`
	clientFlags
}

func (c *jobsRunsCommand) Run(ctx context.Context) error {
	client := c.client()
	id, err := findJobID(ctx, client, c.Job)
	if err != nil {
		return err
	}
	runs, err := firstOf(client.Runs(ctx, id, c.Status), c.Limit)
	if err != nil {
		return err
	}
	titles := map[string]string{}
	for job, err := range client.Jobs(ctx, "") {
		if err != nil {
			return err
		}
		titles[job.ID] = job.Title()
	}
	return c.print(listing[api.Run]{runs}, func(t *table) {
		t.row("RUN", "JOB", "SCHEDULED", "STATUS", "TOOK", "NODE", "ERROR")
		for _, run := range runs {
			t.row(run.ID, cmp.Or(titles[run.JobID], "(deleted)"), run.ScheduledAt, run.Status, describeDuration(run), run.Node, run.Error)
		}
	})
}

type runArgument struct {
	ID string `arg:"" name:"run" help:"The run's id."`
	clientFlags
}

type (
	jobsLogCommand    struct{ runArgument }
	jobsCancelCommand struct{ runArgument }
)

func (c *jobsLogCommand) Run(ctx context.Context) error { return c.show(c.client().Run(ctx, c.ID)) }

func (c *jobsCancelCommand) Run(ctx context.Context) error {
	return c.show(c.client().CancelRun(ctx, c.ID))
}

func (a *runArgument) show(run api.Run, err error) error {
	if err != nil {
		return err
	}
	return a.print(run, func(t *table) { describeRun(t, run) })
}

func describeRun(t *table, run api.Run) {
	t.row("Run", run.ID)
	t.row("Status", run.Status)
	t.row("Scheduled", run.ScheduledAt)
	t.field("Took", describeDuration(run))
	if run.Attempts > 1 {
		t.row("Attempts", run.Attempts)
	}
	t.field("Node", run.Node)
	t.field("Error", run.Error)
	describeOutput(t, run.RunOutput)
}

func describeDuration(run api.Run) string {
	if run.Duration == nil {
		return ""
	}
	return run.Duration.String()
}

func describeOutput(t *table, output api.RunOutput) {
	if string(output.Result) != "null" {
		t.field("Result", string(output.Result))
	}
	t.section(len(output.Commands), "COMMAND", "TARGET", "DEVICES", "EXEMPT", "LIMITED", "ID OR PARAMS")
	for _, c := range output.Commands {
		t.row(describeName(api.Terms{Name: c.Name, Priority: c.Priority}), c.Addressee(), c.Total, c.Exempt, c.Limited, cmp.Or(c.ID, string(c.Params)))
	}
	t.section(len(output.Log), "LOG")
	t.text(output.Log)
}
