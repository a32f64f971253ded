package main

import (
	"fmt"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/test/compat"
)

func TestCommandLineKeepsItsPromises(t *testing.T) {
	s := compat.Surface{}
	noteCommand(s, newParser(t.Context()).Model.Node)
	compat.Check(t, "testdata/flags.txt", s.Text(), compat.FromText)
}

func noteCommand(s compat.Surface, command *kong.Node) {
	path := command.FullPath()
	s.Offer(path, "is a command")
	for i, argument := range command.Positional {
		noteValue(s, path, fmt.Sprint("argument ", i+1), argument)
	}
	for _, flag := range command.Flags {
		noteValue(s, path, "--"+flag.Name, flag.Value)
		subject := path + " --" + flag.Name
		if flag.Short != 0 {
			s.Offer(subject, "is also -%c", flag.Short)
		}
		if flag.Tag.Negatable != "" {
			s.Offer(subject, "can be negated")
		}
		for _, name := range flag.Envs {
			s.Offer(subject, "is also $%s", name)
		}
	}
	for _, child := range command.Children {
		if !child.Hidden {
			noteCommand(s, child)
		}
	}
}

func noteValue(s compat.Surface, command, name string, value *kong.Value) {
	subject := command + " " + name
	if value.IsBool() {
		s.Offer(subject, "is a switch")
	} else {
		s.Offer(subject, "takes a value")
	}
	if value.IsCumulative() {
		s.Offer(subject, "repeats")
	}
	if value.Default != "" {
		s.Offer(subject, "defaults to %s", value.Default)
	}
	if value.Required {
		s.Demand(command, name)
	}
	if value.Enum != "" {
		s.Demand(subject, "a listed value")
		for _, choice := range value.EnumSlice() {
			s.Offer(subject, "may be %q", choice)
		}
	}
}
