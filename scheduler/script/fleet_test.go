package script

import (
	"encoding/json"
	"testing"
)

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryTargetAndOptionReachesTheFleet(t *testing.T) {
	b := newBench(t, Config{})
	for call, want := range map[string]string{
		`Device("ac-17")`:                             `"target":{"device":"ac-17"}`,
		`Devices("ac-17", "ac-18")`:                   `"target":{"devices":["ac-17","ac-18"]}`,
		`Devices([]string{"ac-17"}...)`:               `"target":{"devices":["ac-17"]}`,
		`HousingUnit("elm-12")`:                       `"target":{"housing_unit":"elm-12"}`,
		`Neighborhood("elm").Feeder("f-2")`:           `"target":{"neighborhood":"elm","feeder":"f-2"}`,
		`Tag("pilot").TTL("90s")`:                     `"target":{"tag":"pilot"},"ttl":"1m30s"`,
		`Broadcast().Emergency().For("2h")`:           `"target":{"all":true},"priority":"emergency","for":"2h0m0s"`,
		`Feeder("f-1").ReplaceKey("august")`:          `"target":{"feeder":"f-1"},"replace_key":"august"`,
		`Broadcast().StartsAt(time.Unix(0, 0).UTC())`: `"target":{"all":true},"starts_at":"1970-01-01T00:00:00Z"`,
	} {
		b.fleet.sent = nil
		wantResult(t, b.run("fleet."+call+`.Send("blink", Params{"times": 2})`), "")
		if want = `{"name":"blink","params":{"times":2},` + want + "}"; len(b.fleet.sent) != 1 || asJSON(t, b.fleet.sent[0].request) != want {
			t.Errorf("%s did not send just %s", call, want)
		}
	}
}

func TestAMistakenTargetIsNeverWidened(t *testing.T) {
	b := newBench(t, Config{})
	for call, want := range map[string]string{
		`fleet.Device("")`:                          "target's device is empty",
		`fleet.Broadcast().Devices()`:               "target's devices is empty",
		`fleet.Broadcast().Devices(none...)`:        "target's devices is empty",
		`fleet.Audience{}`:                          "target is missing",
		`fleet.Tag("pilot").Tag("all")`:             "Tag is given twice",
		`fleet.Feeder("f-9")`:                       `no device is in feeder "f-9"`,
		`fleet.Broadcast().For("two hours")`:        `"two hours" is not a length of time`,
		`fleet.Broadcast().EndsAt(time.Time{})`:     "the zero time",
		`fleet.Broadcast().EndsAt(time.Unix(9, 0))`: "ends_at is 1970",
	} {
		wantFailure(t, b.run("var none []string\n"+call+`.Send("blink", nil)`), 2, want)
	}
	if len(b.fleet.sent) > 0 {
		t.Errorf("%d commands were sent", len(b.fleet.sent))
	}
}

func TestARetrySendsNothingTwice(t *testing.T) {
	b := newBench(t, Config{})
	req := b.request(`
		if params.Bool("retry", false) {
			fleet.Device("ac-18").Send("blink", nil)
		}
		fleet.Broadcast().For("2h").Send("shed", Params{"target_c": 27, "ceiling_c": 31})
		fleet.Feeder("f-1").EndsAt(time.Now().Add(time.Hour)).Send("shed", Params{"target_c": 28})
		for range 2 {
			fleet.Device("ac-17").Send("blink", nil)
		}
		run.Fail("try again")`)
	for _, step := range []struct {
		runKey, params string
		listed, stored int
	}{
		{"run-1", `{}`, 4, 4},
		{"run-1", `{"retry":true}`, 5, 5},
		{"run-2", `{}`, 4, 9},
	} {
		req.RunKey, req.Params = step.runKey, json.RawMessage(step.params)
		got := b.Run(t.Context(), req)
		wantFailure(t, got, 10, "try again")
		if len(got.Commands) != step.listed || len(b.fleet.sent) != step.stored {
			t.Errorf("%+v: %d listed, %d stored", step, len(got.Commands), len(b.fleet.sent))
		}
	}
}

func TestATestRunListsItsCommandsAndSendsNone(t *testing.T) {
	b := newBench(t, Config{})
	got := b.test(`
		sent := fleet.Broadcast().For("1h").Send("shed", Params{"target_c": 27})
		return []any{sent.Wait("1h"), sent.Replies()}`)
	wantResult(t, got, `[{"queued":2,"exempt":1,"pending":2,"total":3},[]]`)
	want := `[{"name":"shed","params":{"target_c":27},"target":{"all":true},"for":"1h0m0s","total":3,"exempt":1}]`
	if listed := asJSON(t, got.Commands); listed != want || len(b.fleet.sent) > 0 {
		t.Errorf("listed %s, and sent %d", listed, len(b.fleet.sent))
	}
}

func TestWaitEndsWithTheLastReplyOrItsTimeout(t *testing.T) {
	b := newBench(t, Config{})
	wantResult(t, b.run(`
		sent := fleet.HousingUnit("elm-12").Send("report_state", nil)
		return []any{sent.Wait("1h"), sent.Replies()}`),
		`[{"succeeded":1,"declined":1,"pending":0,"total":2},[{"device":"ac-17","state":"succeeded","result":{"target_c":24}},`+
			`{"device":"ac-18","state":"declined","reason":"opted out","result":{"value":7}}]]`)
	wantResult(t, b.run(`return fleet.Device("ac-19").Send("report_state", nil).Wait("10ms").Pending`), "1")
}

func TestAScriptReadsTheFleet(t *testing.T) {
	b := newBench(t, Config{})
	const lastHour = "(time.Now().Add(-time.Hour), time.Now())"
	for expression, want := range map[string]string{
		`fleet.Feeder("f-2").Count()`:                                     "2",
		`fleet.Feeder("f-9").List()`:                                      "[]",
		`fleet.Broadcast().List()[1].RatedKW`:                             "2.4",
		`fleet.Device("ac-17").Info().Online`:                             "true",
		`fleet.Device("ac-17").Latest().Float("temperature")`:             "31.5",
		`fleet.Device("ac-18").Latest() == nil`:                           "true",
		`fleet.Feeder("f-1").Rollups` + lastHour + `[0].Scope`:            `"feeder"`,
		`fleet.Neighborhood("elm").Rollups` + lastHour + `[0].Name`:       `"elm"`,
		`fleet.Broadcast().Rollups` + lastHour + `[0].Temperature.Mean()`: "30.5",
	} {
		wantResult(t, b.run("return "+expression), want)
	}
	for expression, want := range map[string]string{
		`fleet.Device("ac-99").Latest()`:                      `device "ac-99" matches 0`,
		`fleet.Device("ac-17").Latest().Float("humidity")`:    `"humidity" has no value`,
		`fleet.Feeder("f-1").Tag("pilot").Rollups` + lastHour: "there are no rollups for",
		`fleet.Broadcast().Rollups(time.Time{}, time.Now())`:  "at most 93 days",
	} {
		wantFailure(t, b.run("return "+expression), 1, want)
	}
}

func TestScriptsKnowTheFleetsTypesByNamesOfTheirOwn(t *testing.T) {
	b := newBench(t, Config{})
	const values = `windows := fleet.Broadcast().Rollups(time.Now().Add(-time.Hour), time.Now()); ` +
		`offer := fleet.Broadcast().For("2h").PreviewEvent(10, nil); `
	wantResult(t, b.run(values+`var first fleet.Rollup = windows[0]; return []any{first.Tally.Temperature.Mean(), offer.EventTerms.ReduceKW}`), "[30.5,10]")
	wantResult(t, b.run(values+`return fmt.Sprintf("%T %T", windows, offer)`), `"[]fleet.Rollup fleet.EventPreview"`)
	wantFailure(t, b.run(values+`return windows[0].PowerKW.Total`), 1, "type fleet.Measure has no field")
}

func TestTheCommandsOfARunAreBounded(t *testing.T) {
	got := newBench(t, Config{}).test(`for { fleet.Device("ac-17").Send("blink", nil) }`)
	if wantFailure(t, got, 1, "a run may send 1000 commands"); len(got.Commands) != maxCommands {
		t.Errorf("%d commands", len(got.Commands))
	}
}

func TestParametersAreReadByKind(t *testing.T) {
	b := newBench(t, Config{})
	req := b.request(`return []any{params.Int("n"), params.Float("text"), params.String("n"), params.Bool("on"), params.Int("none", 4),
		params.Time("at").Hour(), params["id"], params["n"].(float64), params.Has("null")}`)
	req.Params = json.RawMessage(`{"n":3,"text":"2.5","on":true,"at":"2026-07-01T14:00:00Z","id":9007199254740993,"null":null}`)
	wantResult(t, b.Run(t.Context(), req), `[3,2.5,"3",true,4,14,9007199254740993,3,false]`)
	req.Source = `params.Int("text")`
	wantFailure(t, b.Run(t.Context(), req), 1, `"text" is "2.5", which is not a whole number`)
	req.Params = json.RawMessage("[3]")
	wantFailure(t, b.Run(t.Context(), req), 0, "not a JSON object")
}

func TestLongNumbersKeepTheirDigits(t *testing.T) {
	b := newBench(t, Config{})
	const want = `[12123731000000000123,"12123731000000000123",9007199254740993,3]`
	for _, source := range []string{
		`p := fleet.Device("ac-19").Latest()`,
		`state.Set("k", fleet.Device("ac-19").Latest()); var p Params; state.Decode("k", &p)`,
		`p := Params(state.Get("k").(map[string]any))`,
	} {
		wantResult(t, b.run(source+`; return []any{p["iccid"], p.String("iccid"), p.Int("count"), p["kw"].(float64)}`), want)
	}
	wantFailure(t, b.run(`fleet.Device("ac-19").Latest().Int("iccid")`), 1, "12123731000000000123")
}

func TestADeferredCallOfTheFleetIsMade(t *testing.T) {
	b := newBench(t, Config{})
	got := b.run(`
		unit := fleet.Device("ac-17")
		defer unit.Send("blink", nil)
		unit = fleet.Broadcast()`)
	if len(got.Commands) != 1 || got.Commands[0].Total != 1 {
		t.Errorf("sent %+v, with the error %v", got.Commands, got.Error)
	}
}
