// Package scripttest holds scripts to Go: it makes up programs, and says what
// they give when compiled.
package scripttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Panicked stands for the result of a script that panics.
const Panicked = "panicked"

const preamble = `package main
import ("cmp"; "encoding/json"; "errors"; "fmt"; "maps"; "math"; "os"; "regexp"; "slices"; "sort"; "strconv"; "strings"; "sync"; "time")
var _ = []any{cmp.Or[int], errors.New, maps.Keys[Params], math.Abs, regexp.Match, slices.Max[[]int], sort.Ints, strconv.Itoa, strings.Cut, sync.OnceFunc, time.Now}
type Params map[string]any
func main() {
	for _, script := range scripts {
		func() {
			defer func() { if recover() != nil { fmt.Println("` + Panicked + `") } }()
			json.NewEncoder(os.Stdout).Encode(script())
		}()
	}
}
var scripts = []func() any{
`

// Compiled builds the scripts into one Go program, and returns the result of each as JSON.
func Compiled(t *testing.T, scripts []string) []string {
	var program strings.Builder
	program.WriteString(preamble)
	for i, script := range scripts {
		fmt.Fprintf(&program, "func() any {\n//line script%d:1\n%s\n},\n", i, script)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(program.String()+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	run := exec.CommandContext(t.Context(), "go", "run", "-trimpath", "-gcflags=-N -l", "main.go") // optimizing is most of the cost
	run.Dir = dir
	output, err := run.CombinedOutput()
	results := strings.Split(strings.TrimSpace(string(output)), "\n")
	if err != nil || len(results) != len(scripts) {
		t.Fatalf("go run: %v\n%.2000s", err, output)
	}
	return results
}
