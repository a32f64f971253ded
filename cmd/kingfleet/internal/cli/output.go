package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// OutputFlag belongs to every command that prints a result.
type OutputFlag struct {
	Output string `short:"o" enum:"text,json" default:"text" help:"Print the result as text or json."`
}

func (f OutputFlag) JSON() bool { return f.Output == "json" }

// Print writes a result to standard output: as JSON, or as text lays it out.
func (f OutputFlag) Print(result any, text func(*Table)) error {
	if f.JSON() {
		return PrintJSON(result)
	}
	out := bufio.NewWriter(os.Stdout)
	t := &Table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	text(t)
	_ = t.columns.Flush() // out keeps the error
	return out.Flush()
}

func PrintJSON(result any) error {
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
	return EscapeLines(encoded.String()), err
}

// A Table aligns the cells of neighboring rows.
type Table struct{ columns *tabwriter.Writer }

func (t *Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if at, ok := cell.(time.Time); ok {
			cell = Timestamp(at)
		}
		texts[i] = Escape(fmt.Sprint(cell))
	}
	fmt.Fprintln(t.columns, strings.Join(texts, "\t"))
}

// Field writes a named value, unless it is empty.
func (t *Table) Field(name, value string) {
	if value != "" {
		t.Row(name, value)
	}
}

// Section starts a new table under the last, unless it would have no rows.
func (t *Table) Section(rows int, headings ...any) {
	if rows > 0 {
		t.Row()
		t.Row(headings...)
	}
}

// Text writes lines as they are, but indented.
func (t *Table) Text(lines string) {
	for line := range strings.Lines(lines) {
		t.Row("  " + strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
}

func Timestamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// Notef tells the person at the terminal something that is not the result.
func Notef(format string, args ...any) {
	fmt.Fprintln(os.Stderr, EscapeLines(fmt.Sprintf(format, args...)))
}

// Escape spells out the characters by which a device's text could move the
// cursor, forge a row or reverse a line. Inside a JSON string, the meaning is the same.
func Escape(text string) string {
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

func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

const (
	FreezingF         = 32
	FahrenheitPerStep = 1.8
)

// BothScales writes a temperature, or with a zeroF of 0 a difference, in °C and °F.
func BothScales(celsius, zeroF float64) string {
	return fmt.Sprintf("%s °C (%s °F)", Rounded(celsius, 2), Rounded(celsius*FahrenheitPerStep+zeroF, 1))
}

func Rounded(number float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Round(number*scale)/scale, 'f', -1, 64)
}

func Plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
