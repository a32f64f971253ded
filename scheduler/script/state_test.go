package script

import "testing"

const countRuns = `state.Set("runs", state.Int("runs", 0)+1); return state.Get("runs")`

func TestStateLastsBetweenRuns(t *testing.T) {
	b := newBench(t, Config{})
	wantResult(t, b.run(countRuns), "1")
	wantResult(t, b.run(countRuns), "2")
	wantResult(t, b.run(`state.Delete("runs"); return state.Has("runs")`), "false")
	wantResult(t, b.run(`state.Set("seen", map[string][]int{"a": {1}})`), "")
	wantResult(t, b.run(`var seen map[string][]int; return []any{state.Decode("seen", &seen), seen["a"][0], state.Decode("no", &seen)}`), "[true,1,false]")
}

func TestATestRunSeesItsOwnStateAndLeavesNone(t *testing.T) {
	b := newBench(t, Config{})
	wantResult(t, b.run(countRuns), "1")
	wantResult(t, b.test(countRuns), "2")
	wantResult(t, b.test(`state.Delete("runs"); return state.Has("runs")`), "false")
	wantResult(t, b.run(countRuns), "2")
	wantResult(t, b.Run(t.Context(), Request{Source: countRuns, Test: true}), "1")
}

func TestStateIsBounded(t *testing.T) {
	b := newBench(t, Config{})
	wantFailure(t, b.run(`state.Set("", 1)`), 1, "a state key is 1 to 128 bytes")
	wantFailure(t, b.run(`state.Set("big", strings.Repeat("x", 64<<10))`), 1, "the most is 65536")
	wantFailure(t, b.run(`state.Set("big", strings.Repeat("x", 3<<20))`), 1, "more than 2 MiB")
	wantFailure(t, b.run(`for i := range 1001 { state.Set(fmt.Sprint(i), i) }`), 1, "a run may write 1000 state keys")
}
