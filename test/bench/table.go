package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// printTable prints rows whose cells are separated by tabs.
func printTable(title string, rows ...string) error {
	fmt.Printf("\n%s\n\n", title)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, strings.Join(rows, "\n"))
	return table.Flush()
}

func median[T cmp.Ordered](values []T) T { return percentile(values, 50) }

func percentile[T cmp.Ordered](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[len(values)*percent/100]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func spread(times []time.Duration) string {
	return fmt.Sprintf("%.1f ms, %.1f ms, %.0f ms", milliseconds(median(times)), milliseconds(percentile(times, 99)), milliseconds(slices.Max(times)))
}
