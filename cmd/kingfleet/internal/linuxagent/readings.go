package linuxagent

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"time"

	agent "github.com/kingfleet/kingfleet/device-agent"
	"github.com/kingfleet/kingfleet/internal/background"
)

const (
	maxLine = 64 << 10

	// fullPause is the time between tries while the outbox is full. Writers to the pipe wait meanwhile.
	fullPause = 100 * time.Millisecond
)

type reporter interface{ Report(reading any) error }

// ForwardReadings reports each line of a named pipe, or of standard input for "-",
// until ctx ends. A line that is no reading is logged and passed over.
func ForwardReadings(ctx context.Context, path string, device reporter, log *slog.Logger) error {
	pipe := os.Stdin
	if path != "-" {
		var err error
		if pipe, err = openPipe(path); err != nil {
			return fmt.Errorf("readings: %w", err)
		}
		defer pipe.Close()
	}
	done := make(chan error, 1)
	go func() { done <- forward(ctx, pipe, device, log) }() // a read of standard input cannot be interrupted
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return nil
	}
}

func openPipe(path string) (*os.File, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if err := makePipe(path); err != nil {
			return nil, fmt.Errorf("make the pipe %s: %w", path, err)
		}
	case err == nil && info.Mode()&fs.ModeNamedPipe == 0:
		return nil, fmt.Errorf("%s is not a named pipe; name a pipe or a new path, or give - and send the file to standard input", path)
	}
	// As a writer too, it sees no end of file when the others come and go.
	return os.OpenFile(path, os.O_RDWR, 0)
}

func forward(ctx context.Context, pipe io.Reader, device reporter, log *slog.Logger) error {
	lines := bufio.NewReaderSize(pipe, maxLine)
	for number := 1; ctx.Err() == nil; number++ {
		line, err := lines.ReadSlice('\n')
		var fault error
		for errors.Is(err, bufio.ErrBufferFull) {
			fault = fmt.Errorf("it has more than %d bytes", maxLine)
			_, err = lines.ReadSlice('\n')
		}
		if fault == nil {
			fault = report(ctx, bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), device)
		}
		if fault != nil {
			log.Warn("passed over a line of readings", "line", number, "error", fault)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("readings: %w", err)
		}
	}
	return nil
}

func report(ctx context.Context, line []byte, device reporter) error {
	if len(line) == 0 {
		return nil
	}
	if !json.Valid(line) || line[0] != '{' {
		return errors.New(`write one JSON object a line, in UTF-8, such as {"temperature":24.5}`)
	}
	for {
		if err := device.Report(json.RawMessage(line)); !errors.Is(err, agent.ErrOutboxFull) {
			return err
		}
		if !background.Sleep(ctx, fullPause, nil) {
			return ctx.Err()
		}
	}
}
