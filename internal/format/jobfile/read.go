// Package jobfile reads and writes jobs as YAML, with the fields of the REST
// API. Whether a job is valid is left to the server.
package jobfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// MaxBytes bounds a file.
const MaxBytes = 32 << 20

const noBreakSpace = "\u00a0"

// A Job is one job of a file.
type Job struct {
	job.Spec
	Paused *bool `json:"paused,omitempty"` // nil leaves a stored job as it is
	Line   int   `json:"-"`
}

// Read returns the jobs of a file, each of whose documents is a job, a list of
// jobs, or such a list under the key "jobs".
func Read(r io.Reader) (jobs []Job, err error) {
	content, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB; split it", MaxBytes>>20)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && len(jobs) == 0:
			return nil, errors.New("it holds no job; `kingfleet jobs export` shows the form")
		case errors.Is(err, io.EOF):
			return jobs, nil
		case err != nil:
			return nil, fmt.Errorf("%w; %s", err, syntaxAdvice(content))
		}
		// yaml's own decoding refuses repeated keys, and aliases that loop or multiply without bound.
		if err := document.Decode(new(any)); err != nil {
			return nil, err
		}
		for _, node := range jobNodes(document.Content[0]) {
			job, err := readJob(node)
			if err != nil {
				return nil, err
			}
			jobs = append(jobs, job)
		}
	}
}

// syntaxAdvice looks for what copying from a page leaves behind, which yaml's own errors do not name.
func syntaxAdvice(content []byte) string {
	for i, line := range strings.Split(string(content), "\n") {
		switch {
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("line %d is a Markdown fence; remove it", i+1)
		case strings.HasPrefix(strings.TrimLeft(line, " -"), noBreakSpace), strings.Contains(line, ":"+noBreakSpace), strings.Contains(line, noBreakSpace+":"):
			return fmt.Sprintf("line %d has a no-break space; type a plain one", i+1)
		}
	}
	return "save it as UTF-8, indent with spaces, and quote a value that begins with * or @"
}

func jobNodes(root *yaml.Node) []*yaml.Node {
	switch {
	case isNull(root):
		return nil
	case root.Kind == yaml.SequenceNode:
		return root.Content
	case root.Kind == yaml.MappingNode && len(root.Content) == 2 && fieldName(root.Content[0].Value) == "jobs":
		return jobNodes(root.Content[1])
	}
	return []*yaml.Node{root}
}

func readJob(node *yaml.Node) (Job, error) {
	job := Job{Line: node.Line}
	value, err := convert(node, reflect.TypeFor[Job](), "a job")
	if err != nil {
		return job, err
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return job, faultAt(node, "%v", err)
	}
	if err := json.Unmarshal(encoded.Bytes(), &job); err != nil {
		return job, faultAt(node, "%v", err)
	}
	return job, nil
}

func faultAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}
