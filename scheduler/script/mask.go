package script

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const (
	masked = "***"

	// A shorter line of a secret, such as a lone brace, gives nothing away.
	minSecretLine = 8
)

// A masker hides secrets in what a run leaves. It guards against accidents: a
// script that means to reveal a secret can.
type masker struct {
	replacer *strings.Replacer
	longest  int
}

func newMasker(secrets map[string]string) masker {
	var spellings []string
	for _, secret := range secrets {
		spellings = append(spellings, spellingsOf(secret)...)
		spellings = append(spellings, spellingsOf(strings.TrimSpace(secret))...)
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minSecretLine {
				spellings = append(spellings, line)
			}
		}
	}
	// Longest first, so that a secret that starts with another is hidden whole.
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	var m masker
	pairs := []string{"\x00", "\ufffd"} // PostgreSQL cannot store a NUL
	for _, spelling := range spellings {
		if spelling != "" {
			pairs = append(pairs, spelling, masked)
			m.longest = max(m.longest, len(spelling))
		}
	}
	m.replacer = strings.NewReplacer(pairs...)
	return m
}

// spellingsOf returns a secret as logs, JSON, URLs and headers write it.
func spellingsOf(secret string) []string {
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	inJSON := unquote(string(jsonString(secret)))
	return []string{
		secret, unquote(strconv.Quote(secret)), inJSON, unquote(strconv.Quote(inJSON)),
		url.QueryEscape(secret), url.PathEscape(secret), base64.RawStdEncoding.EncodeToString([]byte(secret)),
	}
}

func jsonString(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// text returns valid UTF-8 with no secret in it.
func (m masker) text(text string) string {
	return strings.ToValidUTF8(m.replacer.Replace(text), "\ufffd")
}

var jsonScalar = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[-\d][-+.\deE]*`)

// json masks each string and number of a document, which stays valid.
func (m masker) json(document json.RawMessage) json.RawMessage {
	return jsonScalar.ReplaceAllFunc(document, func(scalar []byte) []byte {
		var text string
		if json.Unmarshal(scalar, &text) != nil {
			text = string(scalar) // a number
		}
		if hidden := m.text(text); hidden != text {
			return jsonString(hidden)
		}
		return scalar
	})
}

// request masks the parts of a command that are free text.
func (m masker) request(r command.Request) command.Request {
	r.Name, r.Params, r.ReplaceKey = m.text(r.Name), m.json(r.Params), m.text(r.ReplaceKey)
	return r
}
