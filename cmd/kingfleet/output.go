package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

type outputFlag struct {
	Output string `short:"o" enum:"text,json" default:"text" help:"Print the result as text or json."`
}

// print writes a result to standard output: as JSON, or as text lays it out.
func (f outputFlag) print(result any, text func(*table)) error {
	if f.Output == "json" {
		return printJSON(result)
	}
	out := bufio.NewWriter(os.Stdout)
	t := &table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	text(t)
	_ = t.columns.Flush() // out keeps the error
	return out.Flush()
}

// printEach prints a listing of any length, and holds only a few of its items.
func printEach[T any](f outputFlag, items iter.Seq2[T, error], cells func(T) []any, headings ...any) error {
	const alignedRows = 1000
	out := bufio.NewWriter(os.Stdout)
	t := &table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	asJSON, count := f.Output == "json", 0
	before, end := "{\n  \"items\": [\n    ", "{\n  \"items\": []\n}\n"
	if !asJSON {
		t.row(headings...)
		end = ""
	}
	for item, err := range items {
		if err != nil {
			return err
		}
		if asJSON {
			text, err := indentedJSON(item, "    ")
			if err != nil {
				return err
			}
			fmt.Fprint(out, before, strings.TrimSpace(text))
			before, end = ",\n    ", "\n  ]\n}\n"
			continue
		}
		t.row(cells(item)...)
		if count++; count%alignedRows == 0 {
			_ = t.columns.Flush() // out keeps the error
		}
	}
	_ = t.columns.Flush()
	fmt.Fprint(out, end)
	return out.Flush()
}

func printJSON(result any) error {
	text, err := indentedJSON(result, "")
	if err == nil {
		_, err = os.Stdout.WriteString(text)
	}
	return err
}

func indentedJSON(value any, prefix string) (string, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	err := encoder.Encode(value)
	return harmlessLines(encoded.String()), err
}

// A listing is a list as --output json prints it.
type listing[T any] struct {
	Items []T `json:"items"`
}

// A table aligns the cells of neighboring rows.
type table struct{ columns *tabwriter.Writer }

func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if at, ok := cell.(time.Time); ok {
			cell = timestamp(at)
		}
		texts[i] = harmless(fmt.Sprint(cell))
	}
	fmt.Fprintln(t.columns, strings.Join(texts, "\t"))
}

// field writes a named value, unless it is empty.
func (t *table) field(name, value string) {
	if value != "" {
		t.row(name, value)
	}
}

// section starts a new table under the last, unless it would have no rows.
func (t *table) section(rows int, headings ...any) {
	if rows > 0 {
		t.row()
		t.row(headings...)
	}
}

func timestamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// notef tells the person at the terminal something that is not the result.
func notef(format string, args ...any) {
	fmt.Fprintln(os.Stderr, harmlessLines(fmt.Sprintf(format, args...)))
}

// harmless spells out the characters by which a device's text could move the
// cursor, forge a row or reverse a line. Inside a JSON string, the meaning is the same.
func harmless(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func harmlessLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = harmless(line)
	}
	return strings.Join(lines, "\n")
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
