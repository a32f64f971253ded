package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
)

func (b *bench) tagOf(path string) string {
	b.Helper()
	_, header, body := b.do(scenario{request: "GET " + path})
	var shown api.Versioned
	if b.check(json.Unmarshal([]byte(body), &shown)); shown.ETag == "" || shown.ETag != header.Get("ETag") {
		b.Fatalf("%s has the ETag %s, and the body %s", path, header.Get("ETag"), body)
	}
	return shown.ETag
}

func ifMatch(tag string) http.Header { return http.Header{"If-Match": {tag}} }

func TestEditOfAnOldCopyIsRefusedWithWhoChangedWhat(t *testing.T) {
	b := newBench(t)
	ada := b.newUser("ada", callers['A'])
	b.newUser("bo", callers['O'])
	create := func(path, body string) string {
		return api.Path(path, must(api.Post[struct{ ID string }](t.Context(), b.Client, path, json.RawMessage(body))).ID)
	}
	nightly := func(cron string) string {
		return `{"name":"nightly","cron":"` + cron + `","command":{"name":"report_state","target":{"all":true}}}`
	}
	event, job := create("/events", eventBody("")), create("/jobs", nightly("@daily"))
	entry := create("/allow-list", `{"id":"ac-7","secret":"a secret of the factory"}`)

	for _, c := range []struct {
		path, edit, hers, mine, told string
		status                       int
		others                       []string
	}{
		{"/devices/ac-1", "PATCH /devices/ac-1", `{"feeder":"f7"}`, `{"feeder":"f8"}`, `ada set feeder to "f7"`, 200, has("DELETE /devices/ac-1", "POST /devices/ac-1/deactivate")},
		{"/devices/ac-1", "PATCH /devices/ac-1", `{"housing_unit":"elm-7"}`, `{"housing_unit":"elm-8"}`, `ada set housing_unit to "elm-7"`, 200, nil},
		{"/housing-units/elm-1", "PATCH /housing-units/elm-1", `{"exempt":true}`, `{"exempt":false}`, "ada set exempt to true", 200, nil},
		{"/users/bo", "PATCH /users/bo", `{"disabled":true}`, `{"role":"viewer"}`, "ada set disabled to true", 200, has("DELETE /users/bo")},
		{event, "PATCH " + event, `{"reduce_kw":7}`, `{"reduce_kw":9}`, "ada set reduce_kw to 7", 200, has("POST " + event + "/cancel")},
		{job, "PUT " + job, nightly("@hourly"), nightly("@weekly"), `ada set cron to "@hourly"`, 200, has("DELETE "+job, "POST "+job+"/pause")},
		{entry, "POST /allow-list", `{"id":"ac-7","secret":"a secret of the factory","feeder":"f7"}`, `{"id":"ac-7","secret":"a secret of the factory"}`,
			`ada set profile to {"feeder":"f7"}`, 201, has("DELETE " + entry)},
	} {
		old := b.tagOf(c.path)
		b.run([]scenario{{request: c.edit, header: plus(ada, "If-Match", old), body: c.hers, status: c.status}})
		hers := b.tagOf(c.path)
		b.run([]scenario{{request: c.edit, header: ifMatch(old), body: c.mine, status: 412, has: has(c.told, `"by":"ada"`, `"at":"`)}})
		for _, request := range c.others {
			b.run([]scenario{{request: request, header: ifMatch(old), status: 412}})
		}
		if b.tagOf(c.path) != hers {
			t.Errorf("a refused request changed %s", c.path)
		}
		b.run([]scenario{{request: c.edit, header: ifMatch(old + ", W/" + hers), body: c.mine, status: c.status}})
	}
	b.run([]scenario{
		{request: "PATCH /devices/ac-1", header: ifMatch(`"7"`), body: `{"feeder":"f9"}`, status: 412, has: has("not a version of device ac-1")},
		{request: "PATCH /devices/ac-1", header: ifMatch("*"), body: `{"feeder":"f9"}`, status: 200},
		{request: "PUT " + job, body: nightly("@daily"), status: 422, has: has("version is missing")},
	})
}

func TestOneOfManyEditsOfTheSameCopyIsSaved(t *testing.T) {
	b := newBench(t)
	copied := b.IfMatch(api.Versioned{ETag: b.tagOf("/devices/ac-1")})
	var saved atomic.Int32
	var editors sync.WaitGroup
	for i := range 8 {
		editors.Go(func() {
			edit := api.ProfileEdit{Feeder: new(fmt.Sprint("feeder-", i))}
			if i%2 == 0 { // which takes another way to the store
				edit.Gateway = new("")
			}
			if _, err := api.Call[api.Device](t.Context(), copied, http.MethodPatch, "/devices/ac-1", edit); err == nil {
				saved.Add(1)
			}
		})
	}
	if editors.Wait(); saved.Load() != 1 {
		t.Errorf("%d edits were saved", saved.Load())
	}
}

func TestSigningInLeavesAUsersVersion(t *testing.T) {
	b := newBench(t)
	b.admitAda()
	before := b.tagOf("/users/ada")
	if b.run([]scenario{{request: "POST /session", body: adaSignsIn, status: 200}}); b.tagOf("/users/ada") != before {
		t.Error("the version changed")
	}
}

func TestImportIsNamedAsWhatCameFirst(t *testing.T) {
	b := newBench(t)
	device, home := b.tagOf("/devices/ac-2"), b.tagOf("/housing-units/elm-1")
	b.run([]scenario{
		{request: "POST /devices/import", header: b.newUser("ada", callers['O']), body: "id,feeder,exempt\nac-2,f7,yes\n", status: 200},
		{request: "PATCH /devices/ac-2", header: ifMatch(device), body: `{"feeder":"f8"}`, status: 412, has: has(`ada set feeder to "f7"`, `"from":"f2"`)},
		{request: "PATCH /housing-units/elm-1", header: ifMatch(home), body: `{"exempt":false}`, status: 412, has: has("ada set exempt to true")},
	})
}
