package script

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// goResults runs each script as compiled Go, and returns its result as JSON.
func goResults(t *testing.T, scripts []txtar.File) []string {
	var program strings.Builder
	program.WriteString(`package main
		import ("cmp"; "encoding/json"; "errors"; "fmt"; "maps"; "math"; "os"; "regexp"; "slices"; "sort"; "strconv"; "strings"; "sync"; "time")
		type Params map[string]any
		func show(script func() any) { json.NewEncoder(os.Stdout).Encode(script()) }
		func main() {`)
	for _, script := range scripts {
		fmt.Fprintf(&program, "\nshow(func() any {\n//line %s:1\n%s})", script.Name, script.Data)
	}
	path := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(path, []byte(program.String()+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	output, err := exec.CommandContext(t.Context(), "go", "run", path).CombinedOutput()
	results := strings.Split(strings.TrimSpace(string(output)), "\n")
	if err != nil || len(results) != len(scripts) {
		t.Fatalf("go run: %v\n%s", err, output)
	}
	return results
}

func TestScriptsGiveWhatCompiledGoGives(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/language.txtar")
	if err != nil {
		t.Fatal(err)
	}
	want := goResults(t, archive.Files)
	b := newBench(t, Config{})
	for i, script := range archive.Files {
		t.Run(script.Name, func(t *testing.T) { wantResult(t, b.run(string(script.Data)), want[i]) })
	}
}

func TestCheckNamesTheLineAndColumnOfAFault(t *testing.T) {
	b := newBench(t, Config{})
	for _, c := range []struct{ source, want string }{
		{"return nothing", "line 1, column 8: undefined: nothing"},
		{"x := 1\n\tx = \"é\" + y", "line 2, column 12: undefined: y"},
		{"import \"strings\"; strings.Shout()", "line 1, column 27: undefined: strings.Shout"},
		{"import (\n\"fmt\"\n)\n\nvar n int = fmt.Sprint()", "line 5, column 13: cannot use fmt.Sprint()"},
		{"fleet.Device(17)", "line 1, column 14: cannot use 17"},
		{`fleet.Broadcast().Sned("x", nil)`, "line 1, column 19: fleet.Broadcast().Sned undefined"},
		{"return 1, 2", "line 1, column 11: too many return values"},
		{"x := )", "line 1, column 6: expected operand"},
		{"x := (1 +\n", "line 1, column 10: the script ends in the middle"},
		{"x := \"open\n", "line 1, column 6: string literal not terminated"},
		{"if true {\nreturn 1\n", "line 1, column 9: this { is never closed"},
		{"return 1\n}\nvar _ = func() any {", "line 2, column 1: this } closes nothing"},
		{"package main\nfunc main() {}", "line 1, column 1: a script is the body of a function"},
		{"func double(n int) int { return 2 * n }", "line 1, column 6: a script is the body of a function; declare one inside it as double :="},
		{"x := 1\nimport \"fmt\"", "line 2, column 1: imports go before"},
		{"import (\"fmt\"", "the list of imports is never closed"},
		{`import "os"`, `line 1, column 8: import "os" is not allowed`},
		{`import "net/http"`, `import "net/http" is not allowed`},
		{`import "unsafe"`, `import "unsafe" is not allowed`},
		{`import "./testdata"`, `import "./testdata" is not allowed`},
		{`import . "fmt"`, "a dot import is not supported"},
		{"os.Exit(1)", "line 1, column 1: undefined: os"},
		{"_kf.At(9)", "reserved"},
		{"p := new(3)", "line 1, column 6: new with a value is not supported"},
		{"for k := range maps.Keys(params) {}", "line 1, column 16: range over a function is not supported"},
		{"switch {\ndefault:\ncase true:\n}", "line 2, column 1: a default before other cases"},
		{"var e interface{ Timeout() bool }", "line 1, column 7: declaring an interface with methods"},
		{"f := func() { recover() }\ndefer f()", "line 1, column 15: recover is supported only"},
		{`params["n"], _ = strconv.Atoi("7")`, "line 1, column 1: one of several results cannot go straight into a map"},
		{"defer fmt.Println([]any{1}...)", "line 1, column 7: a call with ... is not supported"},
		{"type pair[T any] struct{ a, b T }", "line 1, column 6: a generic type is not supported"},
		{"for i := 0; i < 3; i++ {\ndefer func() { println(i) }()\ni++\n}", "line 3, column 1: changing the loop variable i"},
		{"return 1" + strings.Repeat(" ", maxSourceBytes), "the most is 262144"},
	} {
		fault, ok := errors.AsType[*Error](b.Check(t.Context(), c.source))
		if !ok || !strings.Contains(fault.Error(), c.want) {
			t.Errorf("%.60q\n got %v\nwant %s", c.source, fault, c.want)
		}
	}
}

func TestCheckRunsNothing(t *testing.T) {
	if err := newBench(t, Config{}).Check(t.Context(), `panic("ran")`); err != nil {
		t.Error(err)
	}
}

func TestAScriptNeedsNoBoilerplate(t *testing.T) {
	b := newBench(t, Config{})
	for source, want := range map[string]string{
		"":                             "",
		"// only a comment":            "",
		`import "fmt" // nothing more`: "",
		"return":                       "",
		"unused := 1; return 2":        "2",
		`return strings.ToUpper("a")`:  `"A"`,
		`time := "noon"; return time`:  `"noon"`,
		"\ufeff// saved on Windows\r\nimport \"fmt\"\r\n\r\nreturn fmt.Sprint(`a\r\nb`)\r\n":           `"a\nb"`,
		"import (\n\ts \"strings\"\n\t\"math\"\n)\nimport \"fleet\"\nreturn s.Repeat(\"a\", 2) // end": `"aa"`,
	} {
		wantResult(t, b.run(source), want)
	}
}

func TestARunTimeFaultNamesItsLine(t *testing.T) {
	b := newBench(t, Config{})
	for _, c := range []struct {
		source string
		line   int
		want   string
	}{
		{"import \"fmt\"\n\nvar list []int\nfmt.Println(1)\nreturn list[3]", 5, "index out of range"},
		{"f := func(n int) int {\n\tlog.Info(\"in\")\n\treturn 1 / n\n}\nf(0)", 3, "divide by zero"},
		{"f := func() string {\n\treturn \"x\"\n}\nsecrets.Get(f())", 4, `no secret named "x"`},
		{"n := 0\nif n > 0 {\n} else if 1/n > 0 {\n}", 3, "divide by zero"},
		{"n := 0\nswitch {\ncase n > 0:\ncase 1/n > 0:\n}", 4, "divide by zero"},
		{"list := []int{1}\nfor i := 0; list[i] > 0; i++ {\n\tlog.Info(\"pass\")\n}", 2, "index out of range"},
		{"defer func() {\n\tlog.Info(\"done\")\n}()\npanic(errors.New(\"no good\"))", 4, "panic: no good"},
		{"x := max(1,\n2)\nfor i := range\nx {\n}\npanic(x)", 6, "panic: 2"},
		{"\nreturn errors.New(\"too hot\")", 2, "too hot"},
		{"defer func() { recover() }()\nrun.Fail(\"%d failed\", 3)", 2, "3 failed"},
		{"return math.NaN()", 1, "cannot be written as JSON"},
		{`return strings.Repeat("x", 300<<10)`, 1, "return a summary"},
	} {
		wantFailure(t, b.run(c.source), c.line, c.want)
	}
}
