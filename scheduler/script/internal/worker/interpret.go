package worker

import (
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/traefik/yaegi/interp"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/api"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/compile"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

const maxResultBytes = 256 << 10

func interpret(task wire.Task, session *api.Session, cursor compile.Cursor) wire.Ending {
	program, fault := compile.Script(task.Source, library(session), cursor)
	if fault != nil {
		return wire.Ending{Fault: fault.Message, Line: fault.Line, Column: fault.Column}
	}
	entry, err := load(program, session)
	if err != nil {
		return unsupported(err)
	}
	if task.CheckOnly {
		return wire.Ending{}
	}
	result, err := run(entry)
	if err != nil {
		return wire.Ending{Fault: err.Error(), Line: cursor.Line()}
	}
	return wire.Ending{Result: result}
}

// load hands a program to yaegi, and runs none of the script.
func load(program compile.Program, output io.Writer) (entry func() any, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%v", value)
		}
	}()
	interpreter := interp.New(interp.Options{
		Stdin:                strings.NewReader(""),
		Stdout:               output,
		Stderr:               io.Discard, // yaegi's account of a panic names the wrong line
		SourcecodeFilesystem: embed.FS{}, // empty, so that no import is read from disk
	})
	for importPath, symbols := range program.Imports {
		if err := interpreter.Use(interp.Exports{importPath + "/" + path.Base(importPath): symbols}); err != nil {
			return nil, err
		}
	}
	if _, err := interpreter.Eval(program.Source); err != nil {
		return nil, err
	}
	value, err := interpreter.Eval("main." + compile.Entry)
	if err != nil {
		return nil, err
	}
	return value.Interface().(func() any), nil
}

var yaegiPosition = regexp.MustCompile(`^(?:\S*?:)??(\d+):\d+: `)

// unsupported reports correct Go that yaegi refuses. Its line is the script's,
// but its column is that of the rewritten text.
func unsupported(err error) wire.Ending {
	message, line := err.Error(), 1
	if found := yaegiPosition.FindStringSubmatch(message); found != nil {
		line, _ = strconv.Atoi(found[1])
		message = message[len(found[0]):]
	}
	return wire.Ending{Fault: "the interpreter does not support this form; write it another way (" + message + ")", Line: line, Column: 1}
}

func run(entry func() any) (result json.RawMessage, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
		}
	}()
	value := entry()
	if failure, ok := value.(error); ok {
		return nil, failure
	}
	if value == nil {
		return nil, nil
	}
	if result, err = json.Marshal(value); err != nil {
		return nil, fmt.Errorf("the result cannot be written as JSON: %w", err)
	}
	if len(result) > maxResultBytes {
		return nil, fmt.Errorf("the result has %d bytes; the most is %d, so return a summary", len(result), maxResultBytes)
	}
	return result, nil
}
