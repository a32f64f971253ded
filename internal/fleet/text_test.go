package fleet

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"
)

func TestPrintableTextIsAlwaysValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := Printable(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")), 5)
		if err := ValidateText("text", text, 5); err != nil {
			t.Fatal(err)
		}
	})
}

func TestJSONDepthIgnoresWhatIsInStrings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tricky := rapid.StringOf(rapid.RuneFrom([]rune(`[]{}"\x`)))
		var value any = tricky.Draw(t, "leaf")
		depth := rapid.IntRange(0, 6).Draw(t, "depth")
		for level := range depth {
			if text := tricky.Draw(t, "text"); level%2 == 0 {
				value = []any{text, value}
			} else {
				value = map[string]any{text: value}
			}
		}
		document, _ := json.Marshal(value)
		if got := JSONDepth(document); got != depth {
			t.Fatalf("%s has depth %d, want %d", document, got, depth)
		}
	})
}
