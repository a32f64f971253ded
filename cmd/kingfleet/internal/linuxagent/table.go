// Package linuxagent makes a device of a Linux box: it runs a program for each
// command, and forwards readings from a pipe. The connection, the journal and
// the order of commands are left to the device agent.
package linuxagent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	agent "github.com/kingfleet/kingfleet/device-agent"
)

const (
	defaultTimeout = time.Minute
	nameRotateKey  = "rotate_key"
)

// A Table says what to run, by command name.
type Table map[string]Entry

// An Entry has Run, or for a timed command, Begin and End. Each is a program and its arguments.
type Entry struct {
	Run        arguments      `yaml:"run"`
	Begin      arguments      `yaml:"begin"`
	End        arguments      `yaml:"end"`
	Timeout    *time.Duration `yaml:"timeout"`
	Repeatable bool           `yaml:"repeatable"`
}

type arguments []string

// UnmarshalYAML keeps each word as it is written, where YAML would drop a null or ~.
// It takes a lone word for a program with no arguments.
func (a *arguments) UnmarshalYAML(node *yaml.Node) error {
	words := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		words = node.Content
	}
	for _, word := range words {
		if word.Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: give a program and its arguments as a list of words", word.Line)
		}
		*a = append(*a, word.Value)
	}
	return nil
}

// Read reads a table from a YAML file, and checks that its programs exist.
func Read(path string) (Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	var table Table
	if err := decoder.Decode(&table); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf(`%s: write each command as in "reboot: {run: [/sbin/shutdown, -r, now], timeout: 30s}": %w`, path, err)
	}
	var rest any
	if err := decoder.Decode(&rest); rest != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s holds a second document; remove the --- between the commands", path)
	}
	if len(table) == 0 {
		return nil, fmt.Errorf(`%s names no command; write one as in "uptime: {run: [uptime]}"`, path)
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if err := table[name].check(name); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", path, name, err)
		}
	}
	return table, nil
}

func (e Entry) check(name string) error {
	switch timed := e.Begin != nil; {
	case name == "cancel" || name == "restore" || name == nameRotateKey:
		return errors.New("the agent handles this command itself; remove it")
	case timed != (e.End != nil) || timed == (e.Run != nil):
		return errors.New("give run, or for a timed command, begin and end")
	case e.timeout() <= 0:
		return fmt.Errorf("timeout is %s; give one such as 30s", e.timeout())
	}
	for _, words := range []arguments{e.Run, e.Begin, e.End} {
		if words == nil {
			continue
		}
		if _, err := exec.LookPath(words[0]); err != nil {
			return fmt.Errorf("%w; there is no shell, so give a program and its arguments as a list, such as [df, -h]", err)
		}
	}
	return nil
}

func (e Entry) timeout() time.Duration {
	if e.Timeout == nil {
		return defaultTimeout
	}
	return *e.Timeout
}

// Register gives device a handler for each entry, and one for rotate_key.
func (t Table) Register(device *agent.Agent, log *slog.Logger) {
	device.HandleRepeatable(nameRotateKey, func(ctx context.Context, _ agent.Command) (any, error) {
		ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
		return nil, device.RotateKey(ctx)
	})
	for name, e := range t {
		switch {
		case e.Run == nil:
			device.HandleTimed(name, agent.Timed{Begin: e.flip(e.Begin, log), End: e.flip(e.End, log)})
		case e.Repeatable:
			device.HandleRepeatable(name, e.handle)
		default:
			device.Handle(name, e.handle)
		}
	}
}

func (e Entry) handle(ctx context.Context, cmd agent.Command) (any, error) {
	agent.Running(ctx)
	return run(ctx, e.Run, e.timeout(), cmd)
}

// flip can only log a failure: the reply to a timed command went when it was accepted.
func (e Entry) flip(words arguments, log *slog.Logger) func(context.Context, agent.Command) {
	return func(ctx context.Context, cmd agent.Command) {
		if r, err := run(ctx, words, e.timeout(), cmd); err != nil {
			log.Error("a timed command's program failed", "command", cmd.ID, "program", words[0], "error", err, "stderr", r.Stderr)
		}
	}
}
