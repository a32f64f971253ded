package script

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/scripttest"
)

func TestScriptsGiveWhatCompiledGoGives(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/language.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var scripts []string
	for _, script := range archive.Files {
		scripts = append(scripts, string(script.Data))
	}
	want := scripttest.Compiled(t, scripts)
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
		{"type pair[T any] struct{ a, b T }", "line 1, column 6: a generic type is not supported"},
		{"for i := 0; func() bool { return i < 3 }(); i++ {}", "line 1, column 5: capturing i in the loop's own clauses"},
		{"for i, _ := strconv.Atoi(``); i < 3; i++ { _ = &i }", "line 1, column 5: a loop that captures one of several results"},
		{"t := new(time.Time)\nf := t.Year", "line 2, column 6: keeping this method of a pointer"},
		{"f := func() ([]int, int) { return nil, 1 }\nreturn append(f())", "line 2, column 8: appending a call's several results"},
		{"defer copy([]int{}, []int{})", "line 1, column 7: this call is not supported right after go or defer"},
		{"c, n := make(chan int), 1\nselect { case c <- n + 1: }", "line 2, column 20: computing the value that a select sends"},
		{"select { case _, ok := <-time.After(1): }", "line 1, column 26: computing the channel of a case with two results"},
		{"type span time.Duration", "line 1, column 6: a new type made of a library's is not supported; write span = time.Duration"},
		{"type Account struct{ Exempt bool }\nvar v struct{ Account; KW int }\njson.Unmarshal(nil, &v)", "line 3, column 21: passing on *struct{Account; KW int}, which has an embedded field"},
		{"type Account struct{ Exempt bool }\nvar v []struct{ *Account; KW int }\nhttp.Get(`a/b`).Decode(&v)", "which has an embedded field"},
		{"return struct{ time.Time }{}", "which has an embedded field"},
		{"type celsius float64\n_, ok := any(celsius(1)).(float64)", "line 2, column 27: telling float64 from celsius in an interface"},
		{"type celsius float64\nreturn any(celsius(1)) == any(1.0)", "in an interface is not supported"},
		{"type celsius float64\nfmt.Printf(`%T`, celsius(1))", "line 2, column 18: printing celsius with %T"},
		{"type celsius float64\nf := `%T`\nfmt.Printf(f, celsius(1))", "line 3, column 15: printing celsius with %T"},
		{"fmt.Printf(`%+v`, struct{ n int }{})", "with %+v is not supported"},
		{"fmt.Print(struct{ d time.Duration }{})", "whose unexported field has a format of its own"},
		{"var v struct{ kw int `json:\"kw\"` }", "JSON leaves out an unexported field"},
		{"var v struct{ a, B int }", "exported and unexported fields together"},
		{"state.Set(`k`, struct{ n int }{})", "state would lose the unexported fields"},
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
