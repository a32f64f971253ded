// Package yamlfile reads and writes records as YAML that people have typed, with the fields that they have in JSON.
package yamlfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxBytes bounds a file.
const MaxBytes = 32 << 20

const noBreakSpace = "\u00a0"

// Documents returns the root of each document of a file.
func Documents(r io.Reader) (roots []*yaml.Node, err error) {
	content, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB; split it", MaxBytes>>20)
	}
	var lines [][]rune
	if bytes.ContainsRune(content, '!') {
		for line := range bytes.Lines(bytes.TrimPrefix(content, []byte("\ufeff"))) {
			lines = append(lines, bytes.Runes(line))
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return roots, nil
		case err != nil:
			return nil, fmt.Errorf("%w; %s", err, syntaxAdvice(content))
		}
		// yaml's own decoding refuses repeated keys, and aliases that loop or multiply without bound.
		if err := document.Decode(new(any)); err != nil {
			return nil, err
		}
		if err := refuseTags(&document, lines); err != nil {
			return nil, err
		}
		roots = append(roots, document.Content[0])
	}
}

// refuseTags refuses a value that begins with one "!". YAML drops that word as a tag, and so reads "! exempt"
// as its opposite. A node keeps no trace of a lone "!", so only the text tells.
func refuseTags(node *yaml.Node, lines [][]rune) (err error) {
	if node.Kind == yaml.ScalarNode && node.Line <= len(lines) {
		rest := lines[node.Line-1]
		rest = rest[min(node.Column-1, len(rest)):]
		if start := string(rest[:min(2, len(rest))]); strings.HasPrefix(start, "!") && start != "!!" {
			return faultAt(node, `a value begins with !, which YAML drops; quote the value, or in a query write "not"`)
		}
	}
	for _, child := range node.Content {
		err = cmp.Or(err, refuseTags(child, lines))
	}
	return err
}

// bareQuery matches a query that begins with quoted text and goes on, as in `where: "pilot" in tags`.
var bareQuery = regexp.MustCompile(`\bwhere: +"[^"\\]*" +[^\s#,}]`)

// syntaxAdvice looks for what copying from a page leaves behind, which yaml's own errors do not name.
func syntaxAdvice(content []byte) string {
	for i, line := range strings.Split(string(content), "\n") {
		switch {
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("line %d is a Markdown fence; remove it", i+1)
		case strings.HasPrefix(strings.TrimLeft(line, " -"), noBreakSpace), strings.Contains(line, ":"+noBreakSpace), strings.Contains(line, noBreakSpace+":"):
			return fmt.Sprintf("line %d has a no-break space; type a plain one", i+1)
		case bareQuery.MatchString(line):
			return fmt.Sprintf("line %d has a query that begins with a quote; put all of it in single quotes", i+1)
		}
	}
	return "save it as UTF-8, indent with spaces, and quote a value that begins with * or @"
}

// Items returns the records in a node, which is one record, a list of them, or such lists under some keys.
func Items(node *yaml.Node, keys ...string) (items []*yaml.Node) {
	switch {
	case isNull(node):
		return nil
	case node.Kind == yaml.SequenceNode:
		return node.Content
	case node.Kind != yaml.MappingNode || len(node.Content) == 0:
		return []*yaml.Node{node}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if !slices.Contains(keys, fieldName(pair[0].Value)) {
			return []*yaml.Node{node}
		}
		items = append(items, Items(pair[1], keys...)...)
	}
	return items
}

// Has reports whether a record has a field.
func Has(node *yaml.Node, field string) bool {
	for pair := range slices.Chunk(node.Content, 2) {
		if fieldName(pair[0].Value) == fieldName(field) {
			return true
		}
	}
	return false
}

// Decode reads a record. noun names it in errors, such as "a job".
func Decode[T any](node *yaml.Node, noun string) (record T, err error) {
	value, err := convert(node, reflect.TypeFor[T](), noun)
	if err != nil {
		return record, err
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return record, faultAt(node, "%v", err)
	}
	if err := json.Unmarshal(encoded.Bytes(), &record); err != nil {
		return record, faultAt(node, "%v", err)
	}
	return record, nil
}

func faultAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}
