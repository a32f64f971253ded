package scripttest

import (
	"maps"
	"slices"
	"strings"
)

// A form is Go with holes: #k is an expression of kind k, $k a variable, @k an
// addressable place, ~k a new variable, and #block some statements. T and U
// stand for any two kinds.
//
// Go leaves the order of evaluation partly open, so no expression has an effect,
// and a slice is clipped before it is appended to. Slices have two elements or
// more, and pointers and maps are not nil.

const declarations = `type celsius float64
type point struct{ X, Y int }
type unit struct { P point; A [2]int; S []int; Name string; V any; hidden int }
type link struct { N int; Next *link }
type holder struct { Ptr *point; Get func() int "json:\"-\""; On bool }
var notes []string
var later []func()
note := func(values ...any) { text, _ := json.Marshal(values); notes = append(notes, string(text)) }
`

type kind struct {
	spelling                      string
	literals, places, expressions []string
}

func forms(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '¦' || r == '\n' || r == '\t' })
}

var kindNames = append(slices.Sorted(maps.Keys(kinds)), "int", "int", "point", "any")

var kinds = map[string]kind{
	"int": {"int", forms(`0¦1¦7¦-3¦(7 / 2)¦(1 << 3)¦int(2.0 * 1.5)¦len("né")`),
		forms(`$point.X¦$unit.P.Y¦$unit.hidden¦$ptr.Y¦$list[1]¦$list[$int&1]¦$array[0]¦$unit.A[$int&1]¦(*$cell)¦$points[0].X¦$grid[1][$int&1]¦$holder.Ptr.X¦$chain.Next.N`),
		forms(`@int + #int¦(#int - @int)¦@int * #int¦(@int / 2)¦(@int % 3)¦(-@int)¦(^@int)¦(@int << 2)¦(@int &^ #int)¦(1 << ($byte & 3))
			(#int)¦cap(@array)¦int(#span / time.Second)¦len($groups[#string])¦$holder.Get()¦len(#list)¦len(#string)¦len($table)¦$table[#string]¦$fn()¦int(@byte)¦min(@int, #int)¦(#point).X¦map[point]int{{1, 2}: 3}[#point]¦$units["a"].P.X
			func(n int) int { n++; return n }(#int)¦func(ns ...int) int { return len(ns) }(#list...)¦func() int { n, _ := @any.(int); return n }()`)},
	"byte":    {"uint8", forms(`uint8(3)¦uint8(250)`), nil, forms(`$byte + #byte¦$byte * 7¦(-$byte)¦uint8(@int)¦($byte >> 1)¦"abc"[$int&1]`)},
	"float":   {"float64", forms(`0.5¦2.0¦-1.25¦(1 / 4.0)¦float64(7 / 2)¦math.Pi`), nil, forms(`$float + #float¦$float * 3¦($float / 4)¦(-$float)¦float64(@int)¦float64(#celsius)¦math.Abs(#float)¦max($float, 1)¦(1 - $float)¦float64(float32($float) * 0.1)¦$span.Seconds()`)},
	"celsius": {"celsius", forms(`celsius(24)¦celsius(-0.5)`), nil, forms(`$celsius + #celsius¦$celsius * 2¦celsius(#float)¦(-$celsius)`)},
	"string": {"string", forms(`"a"¦"b"¦""¦"né"`), forms(`$unit.Name`),
		forms(`@string + #string¦strconv.Itoa(#int)¦fmt.Sprint(#int, #bool)¦fmt.Sprintf("%v", #point)¦strings.ToUpper(#string)¦string([]byte(#string))¦(@string + "xy")[1:]`)},
	"bool": {"bool", forms(`true¦false`), nil,
		forms(`(#bool)¦$holder.On¦($span > time.Second)¦(#string == @any)¦($chain.Next.Next == nil)¦($fn != nil)¦($holder.On && #bool)¦(!$bool || $holder.On)
			(@int < #int)¦(#int == @int)¦(@string >= #string)¦!#bool¦($bool && #bool)¦(#bool || $bool)¦(@int > 0 && #bool || #bool)¦($bool != #bool)
			(@point == #point)¦(@array != #array)¦($ptr == #ptr)¦(@any == nil)¦(@any == #int)¦(@any != @any)¦($err != nil)¦(@list == nil)¦($float <= #float)
			slices.Contains(#list, #int)¦errors.Is($err, errors.ErrUnsupported)¦map[int]bool{1: true}[#int]¦[]bool{#bool, true}[0]¦func() bool { return #bool }()`)},
	"point": {"point", forms(`(point{1, 2})¦(point{Y: 5})`), forms(`$unit.P¦(*$ptr)¦$points[1]¦$points[$int&1]`),
		forms(`(point{#int, #int})¦(point{X: #int})¦(point{@point.Y, @point.X})¦$units[#string].P¦func(p point) point { p.X++; return p }(#point)`)},
	"unit": {"unit", forms(`(unit{S: []int{1, 2}})¦(unit{point{3, 4}, [2]int{5, 6}, []int{7, 8}, "u", 9, 10})`), nil,
		forms(`(unit{P: #point, S: #list, V: #any})¦(unit{#point, #array, #list, #string, #int, #int})¦(*&$unit)`)},
	"array": {"[2]int", forms(`[2]int{1, 2}¦[...]int{1: 4}`), forms(`$unit.A`), forms(`[2]int{#int, #int}¦[2]int{@array[1], @array[0]}¦func(a [2]int) [2]int { a[0]--; return a }(#array)`)},
	"list": {"[]int", forms(`[]int{3, 1, 2}¦make([]int, 2)`), forms(`$unit.S`),
		forms(`[]int{#int, #int}¦@array[:]¦@list[:2]¦append(@list[:2:2], #int)¦append([]int{#int}, #list...)¦slices.Clone(#list)`)},
	"points": {"[]point", forms(`[]point{{1, 2}, {3, 4}}`), nil, forms(`[]point{#point, {#int, #int}}¦append($points[:2:2], #point)`)},
	"table":  {"map[string]int", forms(`map[string]int{}¦map[string]int{"a": 1, "b": 2}`), nil, forms(`map[string]int{#string: #int}`)},
	"units":  {"map[string]unit", forms(`map[string]unit{"a": {Name: "m"}}`), nil, forms(`map[string]unit{"b": #unit}`)},
	"params": {"Params", forms(`(Params{"a": 1})`), nil, forms(`(Params{"a": #any, "b": #int})¦(Params{#string: #bool})`)},
	"span":   {"time.Duration", forms(`time.Second¦(90 * time.Minute)`), nil, forms(`$span + #span¦($span / 2)¦(-$span)¦time.Duration(@int) * time.Second¦$span.Round(time.Hour)`)},
	"grid":   {"[][]int", forms(`[][]int{{1, 2}, {3, 4}}`), nil, forms(`[][]int{#list, {#int, #int}}¦append($grid[:2:2], #list)`)},
	"groups": {"map[string][]int", forms(`map[string][]int{"a": {1}}`), nil, forms(`map[string][]int{#string: #list, "z" + $string: nil}`)},
	"chain":  {"*link", forms(`(&link{1, &link{N: 2}})`), nil, forms(`(&link{#int, #chain})`)},
	"holder": {"holder", forms(`(holder{&point{}, func() int { return 2 }, true})`), nil, forms(`(holder{#ptr, func() int { return @int }, #bool})`)},
	"cell":   {"*int", forms(`new(int)`), nil, forms(`(&@int)¦func(n int) *int { return &n }(#int)`)},
	"ptr":    {"*point", forms(`(&point{5, 6})¦new(point)`), nil, forms(`(&@point)¦(&point{#int, #int})`)},
	"fn":     {"func() int", forms(`func() int { return 4 }`), nil, forms(`func() int { return @int }¦func(n int) func() int { return func() int { return n + @int } }(#int)`)},
	"err":    {"error", forms(`error(nil)¦errors.ErrUnsupported`), nil, forms(`errors.New(#string)¦fmt.Errorf("in: %w", $err)`)},
	"any": {"any", forms(`any(nil)¦any(1)¦any("a")`), forms(`$unit.V`),
		forms(`any(#int)¦any(#string)¦any(#point)¦any(#bool)¦any(#array)¦any(#cell)¦any(#float)¦$params[#string]¦[]any{#int, #bool}[$int&1]¦func() any { return #point }()`)},
}

var simpleStatements = forms(`~T := #T¦~T := #T¦var ~T T = #T¦var ~T = #T¦~T, ~U := #T, #U¦var ~T, ~U = #T, #U¦var ~point point¦var ~array [2]int¦var ~any any¦var ~any any = #point
	@T = #T¦@T = #T¦@T = #T¦@T, @U = #T, #U¦@T, _ = #T, #U¦@any = #int¦@any = #bool¦@any = $celsius¦@any = nil¦$err = nil¦@any, @int = #point, #int
	@point = point{#int, #int}¦@array = [2]int{#int, #int}¦@list = []int{#int, #int}¦$unit = unit{S: #list}¦$ptr = &point{#int, 1}¦$cell = &@int¦*$ptr = #point¦*$cell = #int
	~point := point{#int, #int}¦~ptr := &point{X: #int}¦~cell := &@int¦@int = -@int¦$bool = @int < #int¦$bool = $bool && #bool¦~bool := #bool || @int > 1¦@any = @int - #int
	@int++¦@int -= #int¦@int *= #int¦@int <<= 1¦@int |= #int¦$byte += #byte¦$float /= 2¦$celsius++¦@string += #string
	$table[#string] = #int¦$table[#string]++¦$table[#string] += #int¦delete($table, #string)¦$units[#string] = #unit¦{ m := map[point]int{{1, 2}: 3}; m[#point]--; note(len(m), m[#point]) }¦$params[#string] = #any¦$params["n"] = -@int
	$table["a"], @int = #int, #int¦$int, $list[$int&1] = #int, #int¦$ptr, $ptr.X = #ptr, #int¦$string, $table[$string] = #string, #int¦$list, $list[0] = #list, #int
	~int, ~bool := $table[#string]¦@int, $bool = $table[#string]¦_, $bool = $units[#string]¦~any, ~bool := $params[#string]¦@any, _ = $table[#string]
	~int, ~bool := @any.(int)¦@point, $bool = @any.(point)¦var ~string, ~bool = @any.(string)¦~err, ~bool := @any.(error)¦~float, _ := @any.(float64)¦@point = any(#point).(point)
	@int, $err = strconv.Atoi(#string)¦~int, ~err := strconv.Atoi(#string)¦@T, @U = func() (T, U) { return #T, #U }()¦~T, ~U := func(t T, u U) (T, U) { return t, u }(#T, #U)
	$groups["a"] = append($groups["a"][:1:1], #int)¦$holder.On = #bool¦$holder.Get = func() int { return @int }¦$holder.Ptr = #ptr¦$span *= 2¦$grid[0] = #list¦$chain = &link{#int, $chain}
	{ p := &@array; p[1] = #int; for i, n := range p { note(i, n) } }¦{ p := &@T; *p = #T }¦{ p := &$ptr; (*p).X++ }¦{ var b strings.Builder; write := b.WriteString; write(#string); note(b.String()) }
	{ s := struct{ A T; b U }{#T, #U}; t := s; t.A = #T; @T, @U = s.A, t.b }¦{ type twin struct{ X, Y int }; t := twin(#point); t.X++; @point = point(t) }¦{ type wide struct { point; Z int }; w := wide{#point, 1}; w.X++; @int = w.X + w.point.Y }
	{ m := map[string]*point{"a": #ptr}; m["a"].X += #int }¦{ m := map[int]T{}; m[#int] = #T; if t, ok := m[#int]; ok { @T = t } }¦{ s := make([]T, 2); s[1] = #T; s[0], s[1] = s[1], s[0]; @T = s[0] }
	{ m := map[any]int{}; m[#int]++; m[#string] += 2; note(m[1], m["a"], len(m)) }¦{ const k = 3; var n int64 = k; n <<= $byte & 7; note(n / k, k / 2, 'a' + n) }¦{}¦if #bool {}
	{ f := $span.Seconds; $span = #span; note(f()) }¦{ b := new(strings.Builder); old := b; func() { defer b.WriteString(#string); b = nil }(); note(old.String()) }
	copy(#list, #list)¦slices.Sort(#list)¦clear($table)¦{ s := #points; sort.SliceStable(s, func(i, j int) bool { return s[i].X > s[j].X }) }
	note([]any{#T, #int}, Params{"k": #T})¦note(map[string]T{"k": #T}, struct{ V any; W T }{#U, #T})¦note([]any{(#int - *$cell), -*$cell, (*$ptr == #point)})
	note(#int, #any)¦note(func() (int, string) { return #int, #string }())¦note(func(v ...any) bool { return v == nil }())
	{ text, _ := json.Marshal(#unit); var u unit; note(json.Unmarshal(text, &u), u, u.hidden) }
	{ c := make(chan T, 1); c <- #T; @T = <-c }¦{ c := make(chan int, 1); c <- #int; $table["a"] = <-c }¦{ c := make(chan any, 1); c <- #int; @any = <-c }
	{ c := make(chan T, 1); c <- #T; @T, $bool = <-c }¦{ c := make(chan int); close(c); @int, $bool = <-c }¦{ c := make(chan int, 2); c <- #int; c <- 2; @int += <-c - <-c }
	{ c := make(chan T, 1); c <- #T; select { case @T = <-c: } }¦{ c := make(chan int, 1); select { case c <- $int: note(<-c); default: note() } }
	{ c := make(chan bool, 1); c <- #bool; if <-c { note(1) } }¦{ c := make(chan int, 1); c <- 1; select { case @int, $bool = <-c: ; default: } }`)

var compoundStatements = forms(`if #bool {#block}¦if @int > #int {#block} else if #bool {#block} else {#block}¦if ~T := (#T); #bool {#block}¦{#block}
	for i := 0; i < 2; i++ { ~int := i; #block}¦for i := range 3 { if i == #int { continue }; later = append(later, func() { note(i) }); #block}
	for ~int := range 2 {#block}¦for ~int, ~int := range #list {#block}¦for _, ~point := range #points {#block}¦for _, ~int := range #array {#block}
	for _, ~T := range []T{#T, #T} {#block}¦for @int, @int = range #array {#block}¦for i, r := range #string { note(i, r) }¦for i := range #string { note(i) }
	for ~string, ~T := range map[string]T{"k": #T} {#block}¦for _, n := range #table { $int += n }¦{ a := #array; for i, n := range a { a[1] = 9; note(i, n) } }
	for p, n := #point, 0; n < 2; n++ { q := &p; later = append(later, func() { note(q) }); p.X++ }¦{ n := 0; for n < 2 { n++; if #bool { break }; {#block} } }
	LABEL: for range 2 { for range 2 { if #bool { continue LABEL }; if #bool { break LABEL }; {#block} } }¦{ n := 0; LABEL: n++; {#block}; if n < 2 { goto LABEL } }
	switch #int { case @int, @int + 1: #block; case 7: #block; fallthrough; default: #block}¦switch { case #bool: #block; case @int < #int: if #bool { break }; #block}
	switch #any { case nil: note(0); case 1, "a": #block; case @point: note(2) }
	switch v := (#any).(type) { case int: ~int := v; #block; case point: v.X++; note(v); case string, bool: note(v); case *int: *v++; case nil: note(); default: note(v) }
	{ var wg sync.WaitGroup; var mu sync.Mutex; for i := range 2 { wg.Add(1); go func() { defer wg.Done(); mu.Lock(); defer mu.Unlock(); $int += i }() }; wg.Wait() }
	for i := 0; i < 4; i++ { p := &i; later = append(later, func() { note(i) }); if #bool { *p++; continue }; #block}¦for n := #chain; n != nil; n = n.Next { note(n.N) }
	{ c := make(chan int, 1); select { case <-c: note(0); case c <- $int: #block} }¦{ cs := []chan T{make(chan T, 1)}; cs[0] <- #T; select { case ~T := <-cs[0]: #block} }
	switch $string { case "a", "b": #block; case #string + $string: }¦switch p := #point; p { case point{1, 2}: #block; default: }¦func() { defer delete($table, #string); defer note(); #block}()
	func() {#block}()¦{ f := func(~T T) {#block}; f(#T); f(#T) }¦later = append(later, func() {#block})¦$T = func() T {#block; return #T }()
	$T = func() (r T) { r = #T; defer func() { if #bool { r = #T } }(); {#block}; return #T }()¦$int = func() (n int) { p := &n; *p = #int; {#block}; return }()
	func() { defer func(~T T) {#block}(#T); #block}()¦func() { defer note(#int, #point); #block}()¦func() { for i := range 2 { defer func() { note(i); #block}() } }()
	func() { defer func() { note(recover()) }(); {#block}; panic(#int) }()¦func() { defer func() { note(recover() != nil) }(); @int = @list[@int] / @int; #block}()
	func() { defer func() { note(recover()) }(); defer func() {#block; panic("second") }(); if #bool { panic("first") } }()
	func() { defer func() { note(recover() != nil) }(); var p *point; if #bool { p = #ptr }; note(p.X); note(@any.(int)) }()
	{ var f func(int) T; f = func(n int) T { if n == 0 { return #T }; t := f(n - 1); {#block}; return t }; $T = f(2) }
	{ c := make(chan T, 2); c <- #T; c <- #T; close(c); for ~T := range c {#block} }¦{ c := make(chan T, 2); c <- #T; c <- #T; for range 2 { ~T := <-c; #block} }
	{ c := make(chan T, 2); c <- #T; c <- #T; for range 2 { ~T, ~bool := <-c; #block} }¦{ c := make(chan T, 2); c <- #T; c <- #T; for range 3 { select { case ~T := <-c: #block; default: note() } } }
	{ c := make(chan T); go func(t T) { c <- t }(#T); ~T := <-c; #block}¦{ done := make(chan bool); go func() { defer close(done); defer func() { recover() }(); #block}(); <-done }`)
