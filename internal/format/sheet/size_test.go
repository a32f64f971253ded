package sheet

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestRowOfTextIsBoundedBeforeItIsSplit(t *testing.T) {
	longest := strings.Repeat("a", maxRowBytes-1) + "\n"
	rows, err := read("id\n\n\n"+longest+"b", "")
	if err != nil || len(rows) != 2 {
		t.Errorf("got %d rows, %v", len(rows), err)
	}
	for name, row := range map[string]string{
		"one byte over": "a" + longest,
		"an open quote": `"a` + strings.Repeat("\n"+longest[:1000], 2000),
	} {
		if _, err := read("id\nfirst\n"+row, ""); err == nil || err.Error() != "file, row 3: "+errLongRow.Error() {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestMergesAreFoundWithoutLoadingTheGrid(t *testing.T) {
	const count = 150
	book := excelize.NewFile()
	must(t, book.SetSheetName("Sheet1", "Notes"))
	_, err := book.NewSheet("Devices")
	must(t, err)
	stream, err := book.NewStreamWriter("Devices")
	must(t, err)
	must(t, stream.SetRow("A1", []any{"id", "housing_unit"}))
	wide := make([]any, excelize.MaxColumns)
	wide[1], wide[len(wide)-1] = "elm", ""
	for i := range count {
		wide[0] = i
		must(t, stream.SetRow(fmt.Sprint("A", i+2), wide))
		wide[1] = nil
	}
	must(t, stream.MergeCell("B2", "B1048576"))
	must(t, stream.Flush())
	saved, err := book.WriteToBuffer()
	must(t, err)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	rows, err := read(saved.String(), "")
	runtime.ReadMemStats(&after)
	if err != nil || len(rows) != count || rows[count-1] != "149=elm" {
		t.Errorf("got %q, %v", rows, err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 100<<20 {
		t.Errorf("reading %d bytes allocated %d MiB", saved.Len(), allocated>>20)
	}
}

func TestEmptySharedStringsTakeLittleMemory(t *testing.T) {
	const count = 200_000
	content := rawWorkbook(t, "<c><v>7</v></c>", "", strings.Repeat("<si/>", count))
	before := liveHeap()
	table, err := open(content, "")
	must(t, err)
	if each := (liveHeap() - before) / count; each > 8 {
		t.Errorf("each takes %d bytes", each)
	}
	runtime.KeepAlive(table)
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestFileIsRefusedWhenItsMemoryOrTimeRunsOut(t *testing.T) {
	const memory = 64 << 10
	past := make(chan struct{})
	close(past)
	small := rawWorkbook(t, "<c><v>7</v></c>", "", "")
	for name, c := range map[string]struct {
		content string
		done    chan struct{}
		want    error
	}{
		"long text":     {"id\n" + strings.Repeat("a", memory), nil, errTooLarge},
		"rows held":     {"id\n" + strings.Repeat("a\n", 100), nil, errTooLarge},
		"shared texts":  {rawWorkbook(t, "", "", strings.Repeat("<si/>", memory)), nil, errTooLarge},
		"slow text":     {"id\na", past, errTooSlow},
		"slow workbook": {small, past, errTooSlow},
		"neither":       {small, nil, nil},
	} {
		table, err := Open(Source{Name: "file", Content: strings.NewReader(c.content), Memory: memory, Done: c.done}, layout)
		if err == nil {
			for range table.Rows() {
				table.Reserve(1000)
			}
			err = table.Err()
		}
		if (err == nil) != (c.want == nil) || err != nil && err.Error() != "file: "+c.want.Error() {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
