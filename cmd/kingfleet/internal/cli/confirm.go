package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// pipePatience keeps a script whose standard input is open but silent from hanging.
const pipePatience = 3 * time.Second

// Confirm returns nil only if standard input says yes.
func Confirm(ctx context.Context, question string) error {
	if !IsTerminal(os.Stdin) {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, pipePatience)
		defer stop()
		defer fmt.Fprintln(os.Stderr) // a terminal echoes the end of the line
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)

	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // an error leaves no answer
		answers <- line
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}

	switch word := strings.ToLower(strings.TrimSpace(answer)); {
	case word == "y" || word == "yes":
		return nil
	case answer == "":
		return Usagef("there was no answer, so nothing was sent; add --yes to send without asking")
	}
	return errors.New("the answer was not yes, so nothing was sent")
}

func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
