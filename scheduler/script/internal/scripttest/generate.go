package scripttest

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// maxDepth bounds how deeply blocks nest, and expressions likewise.
const maxDepth = 2

// These match what a form leaves open: see grammar.go.
var (
	hole    = regexp.MustCompile(`[#$@~]\w+`)
	letterT = regexp.MustCompile(`[#$@~]?\bT\b`)
	letterU = regexp.MustCompile(`[#$@~]?\bU\b`)
)

type variable struct{ name, kind string }

type generator struct {
	random   *rand.Rand
	names    int
	prologue strings.Builder
	outer    []variable // declared in the prologue, as they are first needed
	scope    []variable
	pending  []variable // declared by the statement in the making
	blocks   int
}

// Generate returns a program that ends, and whose result the Go specification decides.
func Generate(seed uint64) string {
	g := generator{random: rand.New(rand.NewPCG(seed, 0))}
	body := g.block(1 + g.random.IntN(4))
	return declarations + g.prologue.String() + body + "for _, f := range later { f() }\n" + noting(g.outer) + "note()\nreturn notes"
}

func (g *generator) pick(options []string) string { return options[g.random.IntN(len(options))] }

// block returns some statements, and then notes the variables that end with it.
func (g *generator) block(length int) string {
	var text strings.Builder
	start := len(g.scope)
	g.blocks++
	for range length {
		g.scope, g.pending = append(g.scope, g.pending...), nil
		form := g.pick(simpleStatements)
		if g.blocks <= maxDepth && g.random.IntN(3) == 0 {
			form = g.pick(compoundStatements)
		}
		g.names++
		form = strings.ReplaceAll(form, "LABEL", fmt.Sprint("label", g.names))
		text.WriteString(g.fill(g.choose(g.choose(form, letterT), letterU), maxDepth) + "\n")
	}
	text.WriteString(noting(append(g.scope[start:], g.pending...)))
	g.scope, g.pending = g.scope[:start], nil
	g.blocks--
	return text.String()
}

// choose puts a kind in place of a letter: its name in a hole, and its type elsewhere.
func (g *generator) choose(form string, letter *regexp.Regexp) string {
	kind := g.pick(kindNames)
	return letter.ReplaceAllStringFunc(form, func(found string) string {
		if len(found) == 1 {
			return kinds[kind].spelling
		}
		return found[:1] + kind
	})
}

// noting records the variables' values now, and has them recorded again at the end.
func noting(variables []variable) string {
	if len(variables) == 0 {
		return ""
	}
	var values []string
	for _, v := range variables {
		if v.kind == "fn" {
			v.name += "()"
		}
		values = append(values, v.name)
	}
	return fmt.Sprintf("note(%s); later = append(later, func() { note(%[1]s) })\n", strings.Join(values, ", "))
}

func (g *generator) fill(form string, depth int) string {
	return hole.ReplaceAllStringFunc(form, func(found string) string {
		name := found[1:]
		kind := kinds[name]
		switch roll := g.random.IntN(10); {
		case name == "block":
			return "\n" + g.block(1+g.random.IntN(2))
		case found[0] == '~':
			g.pending = append(g.pending, g.newVariable(name))
			return g.pending[len(g.pending)-1].name
		case found[0] == '#' && roll < 2:
			return g.pick(kind.literals)
		case found[0] == '#' && roll < 7 && depth > 0:
			return g.fill(g.pick(kind.expressions), depth-1)
		case found[0] != '$' && roll%2 == 0 && len(kind.places) > 0:
			return g.fill(g.pick(kind.places), 0)
		}
		return g.variable(name)
	})
}

func (g *generator) newVariable(kind string) variable {
	g.names++
	return variable{fmt.Sprint(kind, "_", g.names), kind}
}

// variable returns one that is in scope, or declares one in the prologue.
func (g *generator) variable(kind string) string {
	known := slices.DeleteFunc(slices.Concat(g.outer, g.scope), func(v variable) bool { return v.kind != kind })
	if len(known) > 1 || len(known) == 1 && g.random.IntN(4) > 0 {
		return known[g.random.IntN(len(known))].name
	}
	v := g.newVariable(kind)
	g.outer = append(g.outer, v)
	fmt.Fprintf(&g.prologue, "var %s %s = %s\n", v.name, kinds[kind].spelling, g.pick(kinds[kind].literals))
	return v.name
}
