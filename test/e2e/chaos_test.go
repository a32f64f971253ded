//go:build unix && chaos

package e2e

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	chaosSeed   = flag.Uint64("seed", 1, "picks the order of the faults, their victims and their moments")
	chaosRounds = flag.Int("rounds", 2, "how many times each fault strikes")
)

func TestChaos(t *testing.T) {
	t.Logf("seed %d", *chaosSeed)
	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	g := newProvingGround(t, 6*time.Second)
	g.outage = time.Minute
	for range *chaosRounds {
		faults := slices.Concat(deaths, disturbances)
		random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		for _, f := range faults {
			g.victim = trio[random.IntN(len(trio))]
			delay := time.Duration(random.Int64N(int64(time.Second))) // so that it meets the jobs at any point in their second
			g.endure(fault{f.name, func(g *provingGround, tr *traffic) {
				time.Sleep(delay)
				f.strike(g, tr)
			}})
		}
	}
}
