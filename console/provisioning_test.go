package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

func TestAllowListIsPagedAndNeverShowsASecret(t *testing.T) {
	newBench(t).run([]scenario{
		{request: "POST /allow-list", body: `{"id":"b","secret":"hush","feeder":"f1"}`, status: http.StatusCreated, has: has(`"feeder":"f1"`), lacks: has("hush", "secret")},
		{request: "POST /allow-list", body: `{"id":"c","secret":""}`, status: http.StatusUnprocessableEntity, has: has("secret is empty")},
		{request: "POST /allow-list", body: `{"id":"c","secret":"s","gateway":"none"}`, status: http.StatusUnprocessableEntity, has: has("no gateway")},
		{request: "POST /allow-list/import", body: "id,secret\na,hush\n", status: http.StatusOK, has: has(`"added":1`)},
		{request: "GET /allow-list?limit=1", status: http.StatusOK, has: has(`"id":"a"`, `"next":"a"`), lacks: has("secret")},
		{request: "GET /allow-list?cursor=a", status: http.StatusOK, has: has(`"id":"b"`), lacks: has(`"id":"a"`)},
		{request: "GET /audit", status: http.StatusOK, has: has("POST /allow-list/import"), lacks: has("hush")},
		{request: "DELETE /allow-list/a", status: http.StatusNoContent},
		{request: "GET /allow-list/a", status: http.StatusNotFound},
	})
}

func TestResidentAddsADeviceToTheirOwnHomeByItsCode(t *testing.T) {
	b := newBench(t)
	resident := b.newUser("ann", access.Access{Role: access.Resident, HousingUnit: "oak-1"})
	codeOf := func(id string) string {
		activation, _ := device.NewActivation(id, time.Now().Add(time.Hour))
		b.check(b.store.AddActivation(b.Context(), activation))
		return `{"code":"` + string(activation.Code) + `"`
	}
	code := codeOf("new")
	b.run([]scenario{
		{request: "POST /activations/inspect", header: resident, body: code + "}", status: http.StatusOK, has: has(`"device":"new"`)},
		{request: "POST /activations", body: code + "}", status: http.StatusUnprocessableEntity, has: has("housing_unit is missing")},
		{request: "POST /home/devices", header: resident, body: code + `,"housing_unit":"elm-1"}`, status: http.StatusUnprocessableEntity},
		{request: "POST /home/devices", header: resident, body: code + "}", status: http.StatusCreated, has: has(`"id":"new"`)},
		{request: "GET /devices/new", status: http.StatusOK, has: has(`"housing_unit":"oak-1"`)},
		{request: "POST /home/devices", header: resident, body: code + "}", status: http.StatusNotFound},
		{request: "POST /home/devices", header: resident, body: codeOf("ac-1") + "}", status: http.StatusConflict, has: has("already enrolled")},
	})
}
