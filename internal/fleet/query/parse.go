package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The bounds of one query.
const (
	MaxBytes = 8192
	MaxTerms = 64
	MaxDepth = 16
)

// Parse reads a query. A mistake is an *Error.
//
//	or      = and {"or" and}
//	and     = unary {"and" unary}
//	unary   = "not" unary | "(" or ")" | "has(" field ")" | "group(" text ")" | term
//	term    = field [sign literal | ["not"] "in" list] | literal (sign | ["not"] "in") field
//	field   = name | scope "." name | scope "[" text "]"
//	literal = text | number | "true" | "false" | "ago(" text ")"
func Parse(text string) (Expr, error) { return parseAll(text, (*parser).or, `"and", "or" or the end`) }

// ParseField reads the name of one field.
func ParseField(text string) (Field, error) { return parseAll(text, (*parser).field, "the end") }

func parseAll[T any](text string, rule func(*parser) (T, error), next string) (none T, err error) {
	if len(text) > MaxBytes {
		return none, &Error{utf8.RuneCountInString(text[:MaxBytes]) + 1, fmt.Sprintf("the query is longer than %d bytes; tag the devices, and ask for the tag", MaxBytes)}
	}
	p := new(parser)
	if p.tokens, err = split(text); err != nil {
		return none, err
	}
	parsed, err := rule(p)
	if err == nil && p.peek().text != "" {
		err = p.peek().unexpected(next)
	}
	if err != nil {
		return none, err
	}
	return parsed, nil
}

type parser struct {
	tokens       []token // the last, the end, is never taken
	depth, terms int
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	next := p.peek()
	if next.text != "" {
		p.tokens = p.tokens[1:]
	}
	return next
}

// take passes over some tokens, if they are all next.
func (p *parser) take(texts ...string) bool {
	for i, text := range texts {
		if p.tokens[i].text != text {
			return false
		}
	}
	p.tokens = p.tokens[len(texts):]
	return true
}

// close passes over a closing bracket, unless what came before it has failed.
func (p *parser) close(bracket string, err error) error {
	if err == nil && !p.take(bracket) {
		return p.peek().unexpected(bracket)
	}
	return err
}

func (p *parser) or() (Expr, error)  { return series[Or](p, "or", p.and) }
func (p *parser) and() (Expr, error) { return series[And](p, "and", p.unary) }

func series[S interface {
	And | Or
	Expr
}](p *parser, word string, operand func() (Expr, error)) (Expr, error) {
	var operands []Expr
	for more := true; more; more = p.take(word) {
		e, err := operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, e)
	}
	if len(operands) == 1 {
		return operands[0], nil
	}
	return S(operands), nil
}

func (p *parser) unary() (Expr, error) {
	start := p.peek()
	if p.depth++; p.depth > MaxDepth {
		return nil, start.errorf("the query nests deeper than %d; save a part as a group", MaxDepth)
	}
	defer func() { p.depth-- }()
	switch {
	case p.take("not"):
		e, err := p.unary()
		return Not{e}, err
	case p.take("("):
		e, err := p.or()
		return e, p.close(")", err)
	}
	if p.terms++; p.terms > MaxTerms {
		return nil, start.errorf(`the query has more than %d conditions; join some in a list, as in feeder in ["F-1", "F-2"]`, MaxTerms)
	}
	switch {
	case p.take("has", "("):
		position := p.peek().position
		field, err := p.field()
		return &Term{Position: position, Field: field, Op: Has}, p.close(")", err)
	case p.take("group", "("):
		name, err := p.next().unquote()
		return &Term{Position: start.position, Op: InGroup, Literals: []Literal{{Value: TextOf(name)}}}, p.close(")", err)
	case start.quoted() || start.numeric():
		return p.literalFirst()
	}
	return p.fieldFirst()
}

var (
	signs    = map[string]Op{"==": Equal, "!=": Equal, "<": Less, "<=": AtMost, ">": Greater, ">=": AtLeast}
	mirrored = map[Op]Op{Equal: Equal, Less: Greater, AtMost: AtLeast, Greater: Less, AtLeast: AtMost}
)

func (p *parser) fieldFirst() (_ Expr, err error) {
	t := &Term{Position: p.peek().position}
	if t.Field, err = p.field(); err != nil {
		return nil, err
	}
	sign := p.peek()
	if op, ok := signs[sign.text]; ok {
		p.next()
		literal, err := p.literal()
		if err != nil {
			return nil, err
		}
		t.Op, t.Literals = op, []Literal{literal}
		return t.finish(sign.text == "!=")
	}
	if !p.take("in") && !p.take("not", "in") {
		t.Op, t.Literals = Is, []Literal{{Value: BoolOf(true)}}
		return t, nil
	}
	if t.Literals, err = p.list(); err != nil {
		return nil, err
	}
	return t.finish(sign.text == "not")
}

func (p *parser) literalFirst() (Expr, error) {
	literal, err := p.literal()
	if err != nil {
		return nil, err
	}
	t, sign := &Term{Op: Lists, Literals: []Literal{literal}}, p.peek()
	if op, ok := signs[sign.text]; ok {
		p.next()
		t.Op = mirrored[op]
	} else if !p.take("in") && !p.take("not", "in") {
		return nil, sign.unexpected(`"in", or a comparison such as ==`)
	}
	t.Position = p.peek().position
	if t.Field, err = p.field(); err != nil {
		return nil, err
	}
	return t.finish(sign.text == "!=" || sign.text == "not")
}

func (t *Term) finish(negated bool) (Expr, error) {
	if t.Op != Equal && t.Literals[0].Kind == Bool {
		return nil, t.Errorf("true and false have no order; compare with ==")
	}
	if t.Op == Equal && !slices.ContainsFunc(t.Literals, func(l Literal) bool { return l.Kind != Text }) {
		t.texts = make(map[string]bool)
		for _, literal := range t.Literals {
			t.texts[literal.text] = true
		}
	}
	if negated {
		return Not{t}, nil
	}
	return t, nil
}

var keywords = []string{"and", "or", "not", "in", "true", "false"}

func (p *parser) field() (Field, error) {
	name := p.next()
	if first, _ := utf8.DecodeRuneInString(name.text); first != '_' && !unicode.IsLetter(first) || slices.Contains(keywords, name.text) {
		return Field{}, name.unexpected("a name, such as feeder or attributes.model")
	}
	scope, rest, _ := strings.Cut(name.text, ".")
	switch {
	case p.peek().text == "(":
		return Field{}, name.errorf("there is no function %.40s here; a condition may be has(NAME) or group(\"NAME\")", name.text)
	case scope != Attributes && scope != Reported:
		return Field{Name: name.text}, nil
	case rest != "":
		return Field{scope, rest}, nil
	case !p.take("["):
		return Field{}, name.errorf(`%s needs a name after it, as in %[1]s.model or %[1]s["serial number"]`, scope)
	}
	rest, err := p.next().unquote()
	return Field{scope, rest}, p.close("]", err)
}

// list refuses an empty one, whose negation would be everybody.
func (p *parser) list() (literals []Literal, _ error) {
	if !p.take("[") {
		return nil, p.peek().unexpected(`a list, such as ["F-1", "F-2"]`)
	}
	for more := true; more; more = p.take(",") {
		literal, err := p.literal()
		if err != nil {
			return nil, err
		}
		literals = append(literals, literal)
	}
	return literals, p.close("]", nil)
}

func (p *parser) literal() (Literal, error) {
	if p.take("ago", "(") {
		length, err := p.length()
		return Literal{Value: Value{Kind: Time, number: float64(length.Milliseconds())}}, p.close(")", err)
	}
	switch next := p.next(); {
	case next.quoted():
		text, err := next.unquote()
		if err == nil && text == "" { // as from an unset shell variable, which != would turn into everybody
			err = next.errorf("this text is empty; give a value, or ask with has(NAME)")
		}
		literal := Literal{Value: TextOf(text)}
		if at, ok := literal.asTime(); ok {
			literal.moment = Value{Kind: Time, number: at}
		}
		return literal, err
	case next.numeric():
		number, ok := TextOf(next.text).asNumber()
		if !ok {
			return Literal{}, next.errorf("%.40s is not a number; put text in quotes", next.text)
		}
		return Literal{Value: NumberOf(number)}, nil
	case next.text == "true" || next.text == "false":
		return Literal{Value: BoolOf(next.text == "true")}, nil
	default:
		return Literal{}, next.unexpected("a value: text in quotes, a number, true or false")
	}
}

func (p *parser) length() (time.Duration, error) {
	next := p.next()
	text, err := next.unquote()
	if err != nil {
		return 0, err
	}
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 {
		return 0, next.errorf(`%.40q is not a length of time; write it as "90m", "12h" or "30d"`, text)
	}
	return length, nil
}
