package command

import (
	"fmt"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet/fleettest"
)

func TestBuiltInCommandsAreChecked(t *testing.T) {
	const timed = `,"for":"1h"`
	for _, c := range []struct{ name, params, rest, advice string }{
		{SetTarget, `{"target_c":16}`, "", ""},
		{SetTarget, `{"target_c":32}`, "", ""},
		{SetTarget, `{"target_c":15.9}`, "", "16 to 32"},
		{SetTarget, `{"target_c":75}`, "", "°C"},
		{SetTarget, `{"target_c":"24"}`, "", "a number"},
		{SetTarget, `{"target_c":null}`, "", "a number"},
		{SetTarget, `{}`, "", "needs target_c"},
		{SetTarget, `[24]`, "", "JSON object"},
		{SetTarget, `{"target_c":99,"target_c":24}`, "", "given twice"},
		{SetTarget, `{"target_c":24}`, timed, "takes no end"},
		{SetMode, `{"mode":"fan"}`, "", ""},
		{SetMode, `{"mode":"heat"}`, "", "off, cool or fan"},
		{SetMode, `{"mode":"off"}`, timed, "takes no end"},
		{Shed, `{"offset_c":0.5,"ceiling_c":30,"resume_within":"0s"}`, timed, ""},
		{Shed, `{"duty_percent":0}`, timed, ""},
		{Shed, `{"offset_c":5.1}`, timed, "0.5 to 5"},
		{Shed, `{"duty_percent":101}`, timed, "0 to 100"},
		{Shed, `{"target_c":27}`, "", "needs an end"},
		{Shed, `{"target_c":27,"offset_c":2}`, timed, "exactly one"},
		{Shed, `{"ceiling_c":30}`, timed, "exactly one"},
		{Shed, `{"target_f":80}`, timed, "no parameter"},
		{Restore, `{"resume_within":"10m"}`, "", ""},
		{Restore, `{"resume_within":600}`, "", "a duration"},
		{Restore, `{}`, `,"starts_at":"2030-07-02T00:00:00Z"`, "acts at once"},
		{ReportState, `null`, "", ""},
		{ReportState, `{"x":1}`, "", "takes none"},
		{Configure, `{"led":{"report_interval":0},"report_interval":"10m"}`, "", ""},
		{Configure, `{"report_interval":"0s"}`, "", "a duration"},
		{Configure, `{"Report_Interval":"0s"}`, "", "write it as report_interval"},
		{Cancel, `{"id":"x"}`, "", "only the server"},
		{"CANCEL ", `{}`, "", "only the server"},
		{"Shed", `{"target_c":27}`, timed, "as shed"},
		{"defrost", `[{"target_c":99}]`, timed, ""},
	} {
		fields := fmt.Sprintf(`"name":%q,"params":%s%s`, c.name, c.params, c.rest)
		_, err := commandAtNoon(fields)
		fleettest.WantVerdict(t, fields, err, c.advice)
	}
}
