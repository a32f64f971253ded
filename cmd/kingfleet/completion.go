package main

import (
	"embed"
	"os"
)

// Each script has its shell run kingfleet with the line so far in COMP_LINE, which main hands to kongplete.
//
//go:embed completion
var completionScripts embed.FS

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Help() string {
	return "Put `source <(kingfleet completion bash)` in ~/.bashrc, the same with zsh in ~/.zshrc after compinit, " +
		"or `kingfleet completion fish | source` in config.fish."
}

func (c *completionCommand) Run() error {
	script, err := completionScripts.ReadFile("completion/kingfleet." + c.Shell)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(script)
	return err
}
