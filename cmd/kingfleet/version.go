package main

import (
	"runtime"
	"runtime/debug"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
)

type versionCommand struct{ cli.OutputFlag }

// Run prints the version that the go command took from git: a tag, or else the time and hash of the commit.
func (c *versionCommand) Run() error {
	build, _ := debug.ReadBuildInfo() // every module build has it
	about := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{build.Main.Version, build.GoVersion, runtime.GOOS + "/" + runtime.GOARCH}
	return c.Print(about, func(t *cli.Table) { t.Row("kingfleet", about.Version, about.Go, about.Platform) })
}
