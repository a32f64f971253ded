package console_test

import (
	"fmt"
	"testing"
	"time"
)

func TestResidentSeesNoValueFromBeforeTheyCame(t *testing.T) {
	b := newBench(t)
	arrived := time.Now().Add(-time.Minute)
	b.report(0, arrived, `{"former":1,"target_c":19}`)
	b.report(0, arrived, fmt.Sprintf(`{"time":%q,"fast_clock":1}`, arrived.Add(3*time.Minute).Format(time.RFC3339)))
	resident := b.newUser("bo", callers['R'])
	b.report(0, time.Now(), `{"age":600,"late":1}`)
	b.report(0, time.Now(), `{"temperature":25}`)
	b.report(0, time.Now(), `{"humidity":40}`)
	b.run([]scenario{
		{request: "GET /devices/ac-1/state", status: 200, has: has("former", "fast_clock", "late")},
		{request: "GET /home", header: resident, status: 200, has: has(`"temperature":{"value":25,`, `"humidity":{"value":40,`), lacks: has("former", "fast_clock", "late\"", `"target_c":19`)},
	})
}
