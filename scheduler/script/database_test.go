package script

import (
	"context"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestDatabases(t *testing.T) {
	server := testbed.Postgres(t)
	b := newBench(t, Config{Databases: map[string]string{"main": server.NewDatabase(t), "down": "postgres://me:hunter2@" + testbed.FreeAddr(t) + "/x"}})
	const open = `d := db.Open("main"); `
	const names = `return d.QueryRow("SELECT coalesce(string_agg(name, ',' ORDER BY name), '') AS all FROM notes").String("all")`
	scenario := func(name string, steps func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			wantResult(t, b.run(open+`d.Exec("DROP TABLE IF EXISTS notes"); d.Exec("CREATE TABLE notes (name text)")`), "")
			steps(t)
		})
	}

	scenario("arguments stay data", func(t *testing.T) {
		wantResult(t, b.run(open+`return d.Exec("INSERT INTO notes VALUES ($1), ($2)", "'); DROP TABLE notes; --", "")`), "2")
		wantResult(t, b.run(open+names), `",'); DROP TABLE notes; --"`)
	})
	scenario("values keep their meaning both ways", func(t *testing.T) {
		for _, c := range []struct{ kind, arg, want string }{
			{"int8", "9007199254740993", "9007199254740993"},
			{"numeric", "0.31", "0.31"},
			{"float8", `"NaN"`, `"NaN"`},
			{"bool", "true", "true"},
			{"text", "nil", "null"},
			{"text", "17", `"17"`},
			{"date", `"2026-07-01"`, `"2026-07-01"`},
			{"timestamptz", `time.Unix(60, 0).In(time.FixedZone("", 3600))`, `"1970-01-01T00:01:00Z"`},
			{"jsonb", `[]any{Params{"a": 1}}`, `[{"a":1}]`},
			{"text[]", `[]any{"a,\"b\\", "", nil, "NULL"}`, `["a,\"b\\","",null,"NULL"]`},
			{"int[]", `[]int{1, 2}`, `[1,2]`},
			{"int[]", `[]int(nil)`, `[]`},
			{"bytea", `[]byte{0, 255}`, `"\\x00ff"`},
		} {
			wantResult(t, b.run(open+`return d.Query("SELECT $1::`+c.kind+` AS v", `+c.arg+`)`), `[{"v":`+c.want+`}]`)
		}
	})
	scenario("a test run sees its work and leaves none", func(t *testing.T) {
		wantResult(t, b.test(open+`d.Exec("INSERT INTO notes VALUES ('a')"); d.Transaction(func() { d.Query("INSERT INTO notes VALUES ('b') RETURNING name") }); `+names), `"a,b"`)
		for _, sql := range []string{"COMMIT", " ;end", `-- done\n/* a /* b */ c */ commit`, "ROLLBACK", "SELECT 1; COMMIT", "DO $$ BEGIN COMMIT; END $$"} {
			wantFailure(t, b.test(open+`d.Exec("INSERT INTO notes VALUES ('c')"); d.Exec("`+sql+`")`), 1, `database "main"`)
		}
		wantResult(t, b.run(open+names), `""`)
	})
	scenario("a transaction commits all or nothing", func(t *testing.T) {
		insert := func(name string) string { return `d.Exec("INSERT INTO notes VALUES ('` + name + `')");` }
		wantResult(t, b.run(open+`d.Transaction(func() {`+insert("a")+insert("b")+`})`), "")
		wantFailure(t, b.run(open+insert("c")+`d.Transaction(func() {`+insert("x")+"\n"+`d.Exec("SELECT 1/0") })`), 2, "division by zero")
		wantFailure(t, b.run(open+`d.Transaction(func() {`+insert("y")+`panic("no") })`), 1, "panic: no")
		wantResult(t, b.run(open+names), `"a,b,c"`)
	})
	scenario("a mistake is named", func(t *testing.T) {
		for source, want := range map[string]string{
			`db.Open("mian").Exec("SELECT 1")`:                    `no database named "mian"; the server's configuration has down, main`,
			`d.Query("SELECT * FROM ntoes")`:                      `relation "ntoes" does not exist`,
			`d.Query("SELECT $1::int, $2::int", 1)`:               "takes 2 arguments, and was given 1",
			`d.Query("SELECT 1 AS n, 2 AS n")`:                    `two columns are named "n"`,
			`d.QueryRow("SELECT * FROM notes")`:                   "needs one row, and got 0",
			`d.Query("SELECT generate_series(1, 1000000000000)")`: "add a LIMIT",
			`d.Query("SELECT repeat('x', 5000000)")`:              "add a LIMIT",
		} {
			wantFailure(t, b.run(open+source), 1, want)
		}
		got := b.run(`db.Open("down").Exec("SELECT 1")`)
		if wantFailure(t, got, 1, "connection refused"); strings.Contains(asJSON(t, got), "hunter2") {
			t.Errorf("the password shows in %v", got.Error)
		}
	})
	scenario("canceling a run stops its query", func(t *testing.T) {
		sleepers := func() string {
			return string(b.run(open + `return len(d.Query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))`).Result)
		}
		ctx, cancel := context.WithCancel(t.Context())
		outcome := make(chan Outcome, 1)
		go func() { outcome <- b.Run(ctx, b.request(open+`d.Exec("SELECT pg_sleep(3600)")`)) }()
		testbed.Eventually(t, "the query to start", func() bool { return sleepers() == "1" })
		cancel()
		if got := <-outcome; got.Status != job.RunCanceled {
			t.Errorf("got %s, %v", got.Status, got.Error)
		}
		testbed.Eventually(t, "the query to stop", func() bool { return sleepers() == "0" })
	})
}
