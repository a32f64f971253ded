package script

import (
	"cmp"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"os/exec"
	"regexp"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/cursor"
)

const maxStderrBytes = 16 << 10

// A process is a worker, as its parent sees it.
type process struct {
	cmd    *exec.Cmd
	pipes  pipes
	cursor cursor.Cursor
	exited chan struct{}
	stderr head // complete once exited is closed
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxStderrBytes-len(*h))]...)
	return len(p), nil
}

func startProcess(args []string) (*process, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(executable, args...), exited: make(chan struct{})}
	p.cmd.Env = []string{}
	p.cmd.Stderr = &p.stderr
	if p.cursor, err = cursor.Share(p.cmd); err != nil {
		return nil, err
	}
	var inErr, outErr error
	p.pipes.WriteCloser, inErr = p.cmd.StdinPipe()
	p.pipes.Reader, outErr = p.cmd.StdoutPipe()
	// Start is called in any case, since on failure it closes the pipes.
	p.cmd.Err = cmp.Or(p.cmd.Err, inErr, outErr)
	if err := p.cmd.Start(); err != nil {
		p.cursor.Close()
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // no worker exits cleanly; see crash
		close(p.exited)
	}()
	return p, nil
}

// serve answers the worker's calls. It returns once the worker is gone and the
// last of them has ended.
func (p *process) serve(server *rpc.Server) { server.ServeCodec(jsonrpc.NewServerCodec(p.pipes)) }

// stop ends the process, and returns the line at which the script was.
func (p *process) stop() (line int) {
	_ = p.cmd.Process.Kill() // fails only if it has already exited
	<-p.exited
	defer p.cursor.Close()
	return p.cursor.Line()
}

var (
	lastWords   = regexp.MustCompile(`(?m)^(panic: .*?|fatal error: .*?)( \[recovered.*)?$`)
	outOfStack  = regexp.MustCompile(`(?m)^fatal error: stack overflow`)
	outOfMemory = regexp.MustCompile(`(?m)^(fatal error: .*(out of memory|cannot allocate|address space)|runtime.*(pthread_create failed|cannot allocate|failed to create new OS thread)|.*ThreadSanitizer.*(allocate|mmap|out of memory))`)
)

// crash explains why a worker that has exited did so.
func (p *process) crash(memoryLimit int64) string {
	switch words := lastWords.FindSubmatch(p.stderr); {
	case outOfStack.Match(p.stderr):
		return "the script ran out of stack; look for endless recursion"
	case outOfMemory.Match(p.stderr):
		return fmt.Sprintf("the script ran out of memory; a run may use %d MiB", memoryLimit>>20)
	case words != nil:
		return string(words[1])
	}
	return fmt.Sprintf("the script's worker ended (%s) %s", p.cmd.ProcessState, p.stderr)
}
