package worker

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/api"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/scripttest"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

var (
	programs  = flag.Uint64("programs", 300, "how many programs to generate")
	patience  = flag.Duration("patience", time.Minute, "how long one may take")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first")
)

type stillCursor struct{}

func (stillCursor) Line() int   { return 0 }
func (stillCursor) SetLine(int) {}

// interpretInTime gives up on a program that hangs, so that its seed is reported.
func interpretInTime(script string, session *api.Session) wire.Ending {
	ended := make(chan wire.Ending, 1)
	go func() { ended <- interpret(wire.Task{Source: script}, session, stillCursor{}) }()
	select {
	case ending := <-ended:
		return ending
	case <-time.After(*patience):
		return wire.Ending{Result: []byte("no end")}
	}
}

func TestGeneratedProgramsAgreeWithGoOrAreRefused(t *testing.T) {
	const perBuild = 1000
	session := api.Begin(nil, stillCursor{}, wire.Task{}) // the programs call no parent
	var agreed, refused, wrong uint64
	for first, end := *firstSeed, *firstSeed+*programs; first < end; first += perBuild {
		var scripts []string
		for seed := first; seed < min(first+perBuild, end); seed++ {
			scripts = append(scripts, scripttest.Generate(seed))
		}
		for i, want := range scripttest.Compiled(t, scripts) {
			seed := first + uint64(i)
			ending := interpretInTime(scripts[i], session)
			switch {
			case ending.Column > 0:
				refused++
				t.Logf("seed %d is refused on line %d: %s", seed, ending.Line, ending.Fault)
			case string(ending.Result) == want, ending.Fault != "" && want == scripttest.Panicked:
				agreed++
			default:
				wrong++
				t.Errorf("seed %d:\n%s\n got %s%s\nwant %s", seed, scripts[i], ending.Result, ending.Fault, want)
			}
		}
	}
	summary := fmt.Sprintf("%d programs agree with Go, %d are refused, and %d differ", agreed, refused, wrong)
	if t.Log(summary); refused > *programs/10 {
		t.Error("over a tenth are refused, so too little is compared")
	}
}
