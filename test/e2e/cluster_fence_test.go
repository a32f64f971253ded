//go:build unix

package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
)

// freezeEpochs turns fencing off from inside the database, since the product has no switch for it.
// Every claim then yields the same epoch, so a former owner's lease is as good as its successor's.
const freezeEpochs = `
	CREATE FUNCTION freeze_epoch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.epoch = OLD.epoch; RETURN NEW; END';
	CREATE TRIGGER freeze_epoch BEFORE UPDATE ON slots FOR EACH ROW EXECUTE FUNCTION freeze_epoch()`

func TestCheckerCatchesAClusterWithoutFencing(t *testing.T) {
	t.Parallel()
	g := newProvingGround(t, 2*time.Second)
	tr := g.newTraffic()
	g.sql(freezeEpochs)

	g.toZooKeeper.BlackHole()
	g.awaitRing("a", "b")
	tr.whileExiled("c", func() {
		since := time.Now()
		tr.await("the former owner to run a job", func(client *api.Client) (bool, error) {
			page, err := api.Call[api.Page[api.Run]](t.Context(), client, http.MethodGet, "/runs?limit=50", nil)
			return slices.ContainsFunc(page.Items, func(run api.Run) bool {
				return run.Node == "c" && run.StartedAt != nil && run.StartedAt.After(since)
			}), err
		})
	})
	tr.stop()
	tr.wantBreaches(twoOwners)

	// The other promises do not hang on the fence alone, so they are broken by hand.
	g.sql(`DELETE FROM runs WHERE job = $1`, tr.jobs[1].ID)
	g.sql(`UPDATE runs SET job = $1, scheduled_ns = scheduled_ns + 1 WHERE job = $2`, tr.jobs[0].ID, tr.jobs[2].ID)
	tr.note(func() {
		tr.homes[0].reported++
		for id := range tr.accepted {
			tr.accepted[id]++
			tr.homes[0].acts[id]++
		}
	})
	tr.wantBreaches(vanished, ranTwice, lostWrite, badCounts, actedTwice)
}

func (tr *traffic) wantBreaches(kinds ...breach) {
	tr.t.Helper()
	missing := func(findings map[breach][]string) []breach {
		return slices.DeleteFunc(slices.Clone(kinds), func(kind breach) bool { return len(findings[kind]) > 0 })
	}
	if missed := missing(tr.auditUntil(func(findings map[breach][]string) bool { return len(missing(findings)) == 0 })); len(missed) > 0 {
		tr.t.Errorf("the checker did not find that %q", missed)
	}
}
