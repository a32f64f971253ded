package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/test/testbed"
)

var fencedBlock = regexp.MustCompile("(?s)```(sh|text)\n(.*?)```")

// Each sh block must succeed, and print the lines of the text block after it, if there is one.
func TestTutorialWorksAsWritten(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/tutorial.md")
	must(t, err)
	_, mqttPort, _ := net.SplitHostPort(testbed.FreeAddr(t))
	onFreePorts := strings.NewReplacer("127.0.0.1:8080", testbed.FreeAddr(t), "1883", mqttPort)

	const divider = "-- next block --"
	script := "set -e -o pipefail\ntrap 'kill $(jobs -p) 2>/dev/null || true' EXIT\ncd " + t.TempDir() + "\n"
	var wants []string
	for _, block := range fencedBlock.FindAllStringSubmatch(onFreePorts.Replace(string(page)), -1) {
		if block[1] == "sh" {
			script, wants = script+block[2]+"echo "+divider+"\n", append(wants, "")
		} else {
			wants[len(wants)-1] = block[2]
		}
	}

	path := "PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH")
	shell := launch(t, []string{path}, "timeout", "2m", "bash", "-c", script)
	<-shell.exited
	if !shell.ProcessState.Success() {
		t.Fatal(shell.ProcessState)
	}
	for i, printed := range strings.Split(shell.output.String(), divider)[:len(wants)] {
		for want := range strings.Lines(wants[i]) {
			if !strings.Contains(printed, strings.TrimSpace(want)) {
				t.Errorf("block %d did not print %q", i+1, want)
			}
		}
	}
}
