package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	top, _ := filepath.Glob("../../*.md")
	docs, _ := filepath.Glob("../../docs/*.md")
	if len(docs) == 0 {
		t.Fatal("the manual has no pages")
	}
	pages := make(map[string]string)
	for _, path := range append(top, docs...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

var serveLine = regexp.MustCompile(`(?m)^(?:\w+=\S+ )*kingfleet (serve [^#&\n]*)`)

func TestEveryServeCommandInTheManualIsValid(t *testing.T) {
	tried := 0
	for path, page := range manual(t) {
		for _, line := range serveLine.FindAllStringSubmatch(strings.ReplaceAll(page, "\\\n", ""), -1) {
			if strings.Contains(line[1], "--config") {
				continue
			}
			tried++
			parsed, err := newParser(t.Context()).Parse(strings.Fields(line[1]))
			if err == nil {
				config := parsed.Selected().Target.Addr().Interface().(*serveCommand).config()
				err = config.FirstFault()
			}
			if err != nil {
				t.Errorf("%s has %s: %v", path, line[1], err)
			}
		}
	}
	if tried == 0 {
		t.Error("found no command to try")
	}
}
