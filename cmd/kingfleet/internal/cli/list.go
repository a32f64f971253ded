package cli

import (
	"bufio"
	"fmt"
	"iter"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/kingfleet/kingfleet/internal/api"
)

// A Listing is a list as --output json prints it.
type Listing[T any] struct {
	Items []T `json:"items"`
}

// FirstOf gathers up to limit items, or all if limit is 0, and says so if there are more.
func FirstOf[T any](list iter.Seq2[T, error], limit uint) ([]T, error) {
	if limit == 0 {
		return api.Collect(list, 0)
	}
	items, err := api.Collect(list, int(limit)+1)
	if uint(len(items)) > limit {
		Notef("Showing the first %d; --limit 0 shows all.", limit)
		items = items[:limit]
	}
	return items, err
}

// List prints what FirstOf gathers.
func List[T any](f OutputFlag, list iter.Seq2[T, error], limit uint, headings []any, row func(*Table, T)) error {
	items, err := FirstOf(list, limit)
	if err != nil {
		return err
	}
	return PrintAll(f, items, headings, row)
}

// PrintAll prints items as one table.
func PrintAll[T any](f OutputFlag, items []T, headings []any, row func(*Table, T)) error {
	return f.Print(Listing[T]{Items: items}, func(t *Table) {
		t.Row(headings...)
		for _, item := range items {
			row(t, item)
		}
	})
}

// PrintEach prints a listing of any length, and holds only a few of its items.
func PrintEach[T any](f OutputFlag, items iter.Seq2[T, error], headings []any, row func(*Table, T)) error {
	const alignedRows = 1000
	out := bufio.NewWriter(os.Stdout)
	t := &Table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	asJSON, count := f.JSON(), 0
	before, end := "{\n  \"items\": [\n    ", "{\n  \"items\": []\n}\n"
	if !asJSON {
		t.Row(headings...)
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
		row(t, item)
		if count++; count%alignedRows == 0 {
			_ = t.columns.Flush() // out keeps the error
		}
	}
	_ = t.columns.Flush()
	fmt.Fprint(out, end)
	return out.Flush()
}
