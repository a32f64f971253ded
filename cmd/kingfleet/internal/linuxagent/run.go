package linuxagent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	agent "github.com/kingfleet/kingfleet/device-agent"
)

const (
	// maxOutput is kept of each stream. Both fit a reply even if JSON escapes every byte.
	maxOutput = 10 << 10

	// outputPatience is how long a program's children may hold its output open after it has ended.
	outputPatience = time.Second
)

// A result goes with the reply, whether the program succeeded or not.
type result struct {
	ExitCode  int    `json:"exit_code"` // -1 if it was killed or never started
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated"`
}

// run gives the program the command's parameters on standard input, and nowhere else.
func run(ctx context.Context, words arguments, timeout time.Duration, cmd agent.Command) (result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	params := string(cmd.Params)
	if params == "" || params == "null" {
		params = "{}"
	}
	var stdout, stderr head
	process := exec.CommandContext(ctx, words[0], words[1:]...)
	process.Stdin, process.Stdout, process.Stderr = strings.NewReader(params+"\n"), &stdout, &stderr
	process.Env, process.WaitDelay = environment(cmd), outputPatience
	killAsGroup(process)

	err := process.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // it succeeded, and left something running
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result{process.ProcessState.ExitCode(), stdout.text(), stderr.text(), stdout.cut || stderr.cut}, err
}

// environment leaves out the agent's own variables, which hold its key.
func environment(cmd agent.Command) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KINGFLEET_") })
	return append(inherited, "KINGFLEET_COMMAND_ID="+cmd.ID, "KINGFLEET_COMMAND_NAME="+cmd.Name)
}

// A head keeps the start of a stream, and takes the rest so that its writer never blocks.
type head struct {
	kept []byte
	cut  bool
}

func (h *head) Write(p []byte) (int, error) {
	fits := min(len(p), maxOutput-len(h.kept))
	h.kept, h.cut = append(h.kept, p[:fits]...), h.cut || fits < len(p)
	return len(p), nil
}

func (h *head) text() string { return string(bytes.ToValidUTF8(h.kept, []byte("\uFFFD"))) }
