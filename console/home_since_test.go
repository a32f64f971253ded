package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestNewResidentSeesNothingOfTheLastTenant(t *testing.T) {
	b := newBench(t)
	viewer, neighbor := b.newUser("vi", callers['V']), b.newUser("ne", access.Access{Role: access.Resident, HousingUnit: "elm-2"})
	before := time.Now()
	b.arrive(0, before.Add(-2*time.Hour), "earlier: old")
	b.arrive(0, before.Add(4*time.Minute), "earlier: from a fast clock")
	b.reply(b.send(`{"name":"set_target","params":{"target_c":19.5},"target":{"device":"ac-1"}}`), 0, command.Succeeded, command.Remark{})

	invited, token := b.newUser("bo", callers['R']), bearer(b.newToken("app", callers['R']))
	b.run([]scenario{
		{request: "PATCH /users/vi", body: `{"role":"resident","housing_unit":"elm-1"}`, status: 200},
		{request: "PATCH /users/ne", body: `{"housing_unit":"elm-1"}`, status: 200},
	})
	b.arrive(0, before, "earlier: late")
	b.report(0, time.Now().Add(time.Millisecond), `{"note":"their own"}`) // its times are cut to whole milliseconds
	const readings = "GET /home/devices/ac-1/readings?from=2020-01-01T00:00:00Z"
	for _, resident := range []http.Header{invited, token, viewer, neighbor} {
		b.run([]scenario{
			{request: "GET /home", header: resident, status: 200, has: has("ac-1"), lacks: has("earlier", `"target_c":19.5`)},
			{request: readings, header: resident, status: 200, has: has("their own"), lacks: has("earlier")},
		})
	}

	given := b.newUser("cy", access.Access{Role: access.Resident, HousingUnit: "elm-1", Since: before.Add(-time.Hour)})
	b.run([]scenario{
		{request: "PATCH /users/cy", body: `{"role":"resident","housing_unit":"elm-1","disabled":false}`, status: 200},
		{request: readings, header: given, status: 200, has: has("earlier: late"), lacks: has("earlier: old")},
		{request: "PATCH /users/cy", body: `{"since":"2020-01-01T00:00:00Z"}`, status: 200},
		{request: readings, header: given, status: 200, has: has("earlier: old")},
		{request: "POST /users", body: `{"name":"di","role":"viewer","since":"2020-01-01T00:00:00Z"}`, status: 422, has: has("only a resident")},
	})
}

func TestResidentWithNoSinceKeepsWhatTheySee(t *testing.T) {
	b := newBench(t)
	b.arrive(0, time.Now().Add(-time.Hour), "long ago")
	resident := b.newUser("bo", callers['R'])
	user := must(b.store.User(t.Context(), "bo"))
	user.Since, user.Version = time.Time{}, user.Version+1
	b.check(b.store.ChangePeople(t.Context(), store.PeopleChange{User: &user}))
	b.run([]scenario{
		{request: "PATCH /users/bo", body: `{"role":"resident","housing_unit":"elm-1"}`, status: 200, lacks: has("since")},
		{request: "GET /home/devices/ac-1/readings", header: resident, status: 200, has: has("long ago")},
	})
}
