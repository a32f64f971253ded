package series

import (
	"slices"
	"strconv"
	"strings"
)

// A value's code has its number of decimal places in the low bits, or else
// wordPlaces to say that the other bits are the index of a word.
const (
	placesBits = 3
	placesMask = 1<<placesBits - 1
	wordPlaces = placesMask

	// maxDigits leaves room in 64 bits for a change of places, a sign and the low bits.
	maxDigits = 11
)

var powersOfTen = [wordPlaces]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

// A decimal is a JSON number that can be written again exactly as it was spelled.
type decimal struct {
	digits int64
	places int
}

// parseDecimal takes a valid JSON value.
func parseDecimal(value string) (d decimal, ok bool) {
	magnitude, negative := strings.CutPrefix(value, "-")
	if len(magnitude) > maxDigits {
		return d, false
	}
	for i, c := range []byte(magnitude) {
		switch {
		case c == '.':
			d.places = len(magnitude) - 1 - i
		case '0' <= c && c <= '9':
			d.digits = d.digits*10 + int64(c-'0')
		default:
			return d, false
		}
	}
	if negative {
		d.digits = -d.digits
	}
	return d, d.places < wordPlaces && (d.digits != 0 || !negative)
}

func (d decimal) append(out []byte) []byte {
	if d.digits < 0 {
		out, d.digits = append(out, '-'), -d.digits
	}
	one := powersOfTen[d.places]
	out = strconv.AppendInt(out, d.digits/one, 10)
	if d.places == 0 {
		return out
	}
	// The extra leading 1 keeps the fraction's zeros, and then gives way to the point.
	point := len(out)
	out = strconv.AppendInt(out, one+d.digits%one, 10)
	out[point] = '.'
	return out
}

// in returns the digits that d would have with another number of places.
func (d decimal) in(places int) int64 {
	if places >= d.places {
		return d.digits * powersOfTen[places-d.places]
	}
	return d.digits / powersOfTen[d.places-places]
}

// encode moves d on to next, and returns the code for that step.
func (d *decimal) encode(next decimal) uint64 {
	step := next.digits - d.in(next.places)
	*d = next
	return zigzag(step)<<placesBits | uint64(next.places)
}

// decode moves d on by one step, and returns it.
func (d *decimal) decode(code uint64) decimal {
	places := int(code & placesMask)
	*d = decimal{d.in(places) + unzigzag(code>>placesBits), places}
	return *d
}

// columns holds the last decimal seen in each position of one device's rows.
type columns []decimal

func (c *columns) at(column int) *decimal {
	if missing := column + 1 - len(*c); missing > 0 {
		*c = slices.Concat(*c, make(columns, missing))
	}
	return &(*c)[column]
}
