package sheet

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

const (
	maxUnzippedBytes = 512 << 20
	maxParts         = 10_000

	// maxListed bounds each of a workbook's lists: its links, worksheets and styles.
	maxListed = 100_000
)

var (
	errUnzipsTooLarge = errors.New("it unzips to more than 512 MiB")
	errTooManyParts   = errors.New("it has too many parts, worksheets or styles")
	errLongElement    = errors.New("it has a text or an element of over 1 MiB")
)

// An archive is the parts of a workbook, which are only ever read as streams.
type archive struct {
	parts  map[string]*zip.File // by name, in lower case
	budget *budget
}

// openArchive verifies sizes and checksums, so that a damaged worksheet is not taken for a short one.
func openArchive(content []byte, budget *budget) (*archive, error) {
	const directoryEntry = "PK\x01\x02"
	if bytes.Count(content, []byte(directoryEntry)) > maxParts { // before zip loads them all
		return nil, errTooManyParts
	}
	zipped, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	a := &archive{parts: make(map[string]*zip.File), budget: budget}
	room := uint64(maxUnzippedBytes)
	for _, part := range zipped.File {
		if part.UncompressedSize64 > room || part.CompressedSize64 > room {
			return nil, errUnzipsTooLarge
		}
		room -= max(part.UncompressedSize64, part.CompressedSize64) // parts may overlap
		unzipped, err := part.Open()
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(io.Discard, unzipped) // fails past the declared size
		if err := errors.Join(err, unzipped.Close()); err != nil {
			return nil, err
		}
		a.parts[partName(part.Name)] = part
	}
	return a, nil
}

func partName(name string) string { return strings.ToLower(strings.ReplaceAll(name, `\`, "/")) }

func (a *archive) open(name string) (io.ReadCloser, error) {
	if part := a.parts[name]; part != nil {
		return part.Open()
	}
	return nil, fmt.Errorf("it lacks the part %.80q", name)
}

// A link leads from one part to another.
type link struct{ kind, target string }

// links returns those of a part, by id. The archive's own are those of "".
func (a *archive) links(from string) (map[string]link, error) {
	dir, file := path.Split(from)
	links := make(map[string]link)
	err := a.scan(dir+"_rels/"+file+".rels", func(s *scanner) error {
		for s.nextStart() {
			if s.name != "Relationship" {
				continue
			}
			target, absolute := strings.CutPrefix(partName(s.attribute("Target")), "/")
			if !absolute {
				target = path.Join(dir, target)
			}
			if err := s.list(len(links), s.attribute("Id"), s.attribute("Type"), target); err != nil {
				return err
			}
			links[s.attribute("Id")] = link{path.Base(s.attribute("Type")), target}
		}
		return nil
	})
	return links, err
}

func targetOf(links map[string]link, kind string) string {
	for _, l := range links {
		if l.kind == kind {
			return l.target
		}
	}
	return ""
}

// scan lets read walk through a part.
func (a *archive) scan(name string, read func(*scanner) error) error {
	part, err := a.open(name)
	if err != nil {
		return err
	}
	defer part.Close()
	s := &scanner{budget: a.budget, source: io.LimitedReader{R: part}}
	s.decoder = xml.NewDecoder(&s.source)
	if err := read(s); err != nil {
		return err
	}
	return s.err
}

// A scanner walks through XML in constant memory. xml.Decoder alone would
// hold a token of any size, and each element that is open.
type scanner struct {
	budget  *budget
	source  io.LimitedReader
	decoder *xml.Decoder
	depth   int
	err     error

	// Of the element that began last.
	name       string
	attributes []xml.Attr
}

// next returns nil at the end, and after an error.
func (s *scanner) next() xml.Token {
	if s.err != nil {
		return nil
	}
	s.source.N = maxRowBytes
	token, err := s.decoder.RawToken()
	switch {
	case s.source.N == 0:
		s.err = errLongElement
	case errors.Is(err, io.EOF) && s.depth != 0:
		s.err = io.ErrUnexpectedEOF
	case errors.Is(err, io.EOF):
		return nil
	default:
		s.err = cmp.Or(err, s.budget.expired())
	}
	if s.err != nil {
		return nil
	}
	switch token := token.(type) {
	case xml.StartElement:
		s.depth++
		s.name, s.attributes = token.Name.Local, token.Attr
	case xml.EndElement:
		s.depth--
	}
	return token
}

func (s *scanner) nextStart() bool { return s.nextWithin(0) }

// nextWithin goes to the next element inside the one that began at a depth, or else to that one's end.
func (s *scanner) nextWithin(depth int) bool {
	for token := s.next(); token != nil && s.depth >= depth; token = s.next() {
		if _, starts := token.(xml.StartElement); starts {
			return true
		}
	}
	return false
}

// appendText reads to the end of the element that has just begun.
func (s *scanner) appendText(text []byte) []byte {
	for depth := s.depth; s.depth >= depth && s.err == nil; {
		if data, ok := s.next().(xml.CharData); ok {
			if text = append(text, data...); len(text) > maxRowBytes {
				s.err = errLongElement
			}
		}
	}
	return text
}

func (s *scanner) attribute(name string) string {
	for _, attribute := range s.attributes {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

func (s *scanner) flag(name string) bool {
	return s.attribute(name) == "1" || s.attribute(name) == "true"
}

// list makes room for one more item, with these texts, in a list that has so many.
func (s *scanner) list(count int, texts ...string) error {
	if count >= maxListed {
		return errTooManyParts
	}
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	return s.budget.reserve(size)
}
