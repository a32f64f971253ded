package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// The load is made up: an evening peak, of which a hot day has three times as much, and 2% of noise.
func TestBaselineFollowsMadeUpHotDays(t *testing.T) {
	hotDays := []string{"2018-07-23", "2018-08-07", "2018-08-22"}
	random, rows := rand.New(rand.NewPCG(1, 2)), []string{"time,kw"}
	for at := time.Date(2018, time.July, 1, 0, 0, 0, 0, time.UTC); at.Month() < time.September; at = at.Add(30 * time.Minute) {
		peakKW := 100 * math.Exp(-math.Pow(float64(at.Hour()*60+at.Minute()-17*60)/300, 2))
		if slices.Contains(hotDays, at.Format(time.DateOnly)) {
			peakKW *= 3
		}
		rows = append(rows, fmt.Sprintf("%s,%.1f", at.Format(time.RFC3339), (200+peakKW)*(1+0.02*random.NormFloat64())))
	}
	path := filepath.Join(t.TempDir(), "load.csv")
	if err := os.WriteFile(path, []byte(strings.Join(rows, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	scores, err := backtest(t.Context(), path, time.UTC, hotDays, []window{{16, 18}})
	if err != nil {
		t.Fatal(err)
	}
	hot, other := scores[0].hot, scores[0].other
	if hot.covered != 3 || hot.error/3 > 0.08 || other.days < 40 || other.covered*10 < other.days*9 || other.error/float64(other.days) > 0.04 {
		t.Errorf("hot days score %v, and the others %v", hot, other)
	}
}
