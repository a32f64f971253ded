package console_test

import (
	"net/http"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/format/devicefile"
)

func TestImportTakesAllRowsOrNone(t *testing.T) {
	form := http.Header{"Content-Type": {"multipart/form-data; boundary=X"}}
	const filePart = "--X\r\nContent-Disposition: form-data; name=file\r\n\r\nid\nn1\n"
	newBench(t).run([]scenario{
		{request: "POST /devices/import", body: "id,rated_kw\nn1,3\nn2,3 tons\nn 3,1\n", status: 422, has: has(`{"row":3,`, `{"row":4,`)},
		{request: "POST /devices/import", status: 422},
		{request: "POST /devices/import", header: form, body: filePart, status: 400, has: has("send it again")},
		{request: "POST /devices/import", header: form, body: "--X--\r\n", status: 422, has: has("no part named file")},
		{request: "POST /devices/import", header: form, body: filePart + "\r\n" + filePart + "\r\n--X--\r\n", status: 422, has: has("extra part")},
		{request: "POST /devices/import?dry_run=true", body: "id\nn1\n", status: 200, has: has(`"created":[{"id":"n1"}],"updated":[]`)},
		{request: "GET /devices/n1", status: 404},
		{request: "POST /devices/import", body: "id,feeder,key\nac-1,f7,\nn1,,\nn2,,own\n", status: 200,
			has: has(`{"id":"n1","key":"`, `{"id":"n2","key_given":true}`, `{"id":"ac-1","fields":["feeder"],"old":{"feeder":"f1"},"new":{"feeder":"f7"}}`)},
		{request: "GET /devices/n1", status: 200},
	})
}

func TestImportGivesDevicesTheKeysSentBesideTheFile(t *testing.T) {
	b := newBench(t)
	file := []byte("id\nn1\n")
	must(b.Import(t.Context(), api.Import{Content: file, Keys: []devicefile.Key{{ID: "n1", Key: "mine"}}}))
	b.run([]scenario{
		{request: "POST /devices/import", body: "id,key\nn1,mine\n", status: 200, has: has(`"keys_ignored":[]`)},
		{request: "POST /devices/import", body: "id,key\nn1,other\n", status: 200, has: has(`"keys_ignored":["n1"]`)},
	})
}

func TestImportMayExceedTheBodyLimitAndReportsItsProgress(t *testing.T) {
	const count = 2500
	file := numberedFleet(count)
	for len(file) <= 1<<20 {
		file = append(file, "                                ,\n"...)
	}
	b := newBench(t)
	var done, total int
	must(b.Import(t.Context(), api.Import{Content: file, Progress: func(d, t int) { done, total = d, t }}))
	if done != count || total != count {
		t.Errorf("progress ended at %d/%d, want %d of %[3]d", done, total, count)
	}
	if listed := must(api.Collect(b.Devices(t.Context(), api.DeviceFilter{Search: "unit"}), 0)); len(listed) != count {
		t.Errorf("the pages hold %d devices, want %d", len(listed), count)
	}
}
