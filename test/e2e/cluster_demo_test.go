//go:build unix && chaos

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestClusterDemoDoesWhatItSuggests(t *testing.T) {
	runner := filepath.Join(t.TempDir(), "cluster-demo")
	if launch(t, nil, "go", "build", "-o", runner, "../../cmd/kingfleet/internal/demo/cluster").awaitExit(t) != 0 {
		t.FailNow()
	}
	demo := launch(t, nil, runner, "-program", program, "-devices", "30")
	defer demo.terminate(t)
	demo.awaitOutput(t, "Ctrl-C")

	var steps []string
	for _, line := range regexp.MustCompile(`(?m)^  (.+)$`).FindAllStringSubmatch(demo.output.String(), -1) {
		steps = append(steps, line[1])
	}
	follow := func(steps ...string) string {
		shell := launch(t, nil, "sh", "-ec", strings.Join(steps, "\n"))
		if status := shell.awaitExit(t); status != 0 {
			t.Fatalf("exit status %d", status)
		}
		return shell.output.String()
	}
	wantText(t, follow(steps[:len(steps)-1]...), "succeeded", "256-1023")
	testbed.Eventually(t, "node b to return", func() bool { return strings.Count(demo.output.String(), "Node b is up") == 2 })
	wantText(t, follow(steps[0], steps[len(steps)-1]), "682-1023")
}
