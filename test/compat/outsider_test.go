package compat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// raceFlag lets the go command reuse what it compiled for these tests.
func raceFlag() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Stderr = dir, &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, &complaints)
	}
	return string(output)
}

func TestAnotherModuleBuildsOnThePublicPackagesWithoutTheServer(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// Starting from our go.mod gives it versions that are already downloaded.
	dir := t.TempDir()
	for _, path := range []string{"../../go.mod", "../../go.sum", "testdata/outsider/main.go"} {
		content, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(path)), content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if strings.Contains(goCommand(t, dir, "mod", "edit", "-json"), `"Old"`) {
		t.Error("go.mod has a replace, which neither other modules nor go install would honor")
	}
	goCommand(t, dir, "mod", "edit", "-module=example.com/firmware", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)

	if got, want := goCommand(t, dir, "run", raceFlag(), "."), "a: 0-511, b: 512-1023\n"; got != want {
		t.Errorf("it printed %q, want %q", got, want)
	}
	linked := goCommand(t, dir, "list", "-deps", ".")
	for _, server := range []string{module + "/internal/fleet", "yaegi", "pgx", "mochi-mqtt", "huma"} {
		if strings.Contains(linked, server) {
			t.Errorf("it links %s", server)
		}
	}
}
