package sheet

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

var layout = Layout{Columns: []string{"id", "housing_unit", "kw"}, MaxRows: 200}

func open(content, encoding string) (*Table, error) {
	return Open(Source{Name: "file", Content: strings.NewReader(content), Encoding: encoding}, layout)
}

// read returns each row as its id and housing unit.
func read(content, encoding string) (rows []string, err error) {
	table, err := open(content, encoding)
	if err != nil {
		return nil, err
	}
	for row := range table.Rows() {
		rows = append(rows, row.Cells[table.Column("id")]+"="+row.Cells[max(0, table.Column("housing_unit"))])
	}
	return rows, table.Err()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workbook saves rows in Sheet1, after any further changes.
func workbook(t *testing.T, rows [][]any, changes ...func(*excelize.File) error) string {
	t.Helper()
	book := excelize.NewFile()
	for i, row := range rows {
		must(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	for _, change := range changes {
		must(t, change(book))
	}
	saved, err := book.WriteToBuffer()
	must(t, err)
	return saved.String()
}

func numberFormat(cell, format string) func(*excelize.File) error {
	return func(book *excelize.File) error {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		return errors.Join(err, book.SetCellStyle("Sheet1", cell, cell, style))
	}
}

func secondSheet(row ...any) func(*excelize.File) error {
	return func(book *excelize.File) error {
		_, err := book.NewSheet("Other")
		return errors.Join(err, book.SetSheetRow("Other", "A1", &row), book.MoveSheet("Other", "Sheet1"))
	}
}

func TestEverySavedFormGivesTheSameRows(t *testing.T) {
	const clean = "id,housing_unit\n000123,Peña\n1E5,\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	must(t, err)
	cells := [][]any{{"id", "housing_unit"}, {"000123", "Peña"}, {"1E5"}}
	for name, content := range map[string]string{
		"clean":            clean,
		"byte-order mark":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac":          strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":       "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"UTF-16 with tabs": utf16,
		"titles and gaps":  "\"Fleet\" list, 2026\nID,7\n\n,Housing Unit , ID,\n,,,\n, \"Peña\",000123 \n\n,,1E5",
		"joined files":     "id,housing_unit\n=\"000123\",Peña\n\ufeffID,housing_unit\n1E5\n",
		"workbook":         workbook(t, cells),
		"cover sheet":      workbook(t, cells, secondSheet("Read me")),
		"formatted number": workbook(t, [][]any{{"Fleet"}, {}, {"ID", "Housing unit"}, {123, "Peña"}, {}, {"1E5"}}, numberFormat("A4", "000000")),
	} {
		got, err := read(content, "")
		if want := []string{"000123=Peña", "1E5="}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestCellsKeepWhatThePersonSaw(t *testing.T) {
	mergeDown := func(book *excelize.File) error { return book.MergeCell("Sheet1", "B2", "B3") }
	bold := func(book *excelize.File) error {
		style, err := book.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
		return errors.Join(err, book.SetCellStyle("Sheet1", "A1", "B6", style))
	}
	for _, c := range []struct{ content, encoding, want string }{
		{"id,housing_unit\na,Pe\xf1a", "windows-1252", "a=Peña"},
		{"id,housing_unit\na,12\" duct\nb,\"x, \"\"y\"\"\"", "", `a=12" duct b=x, "y"`},
		{workbook(t, [][]any{{"id", "housing_unit"}, {"a", "elm"}, {"b"}, {"c"}}, mergeDown), "", "a=elm b=elm c="},
		{workbook(t, [][]any{{"id", "housing_unit"}, {123456789012345, true}}, numberFormat("A2", "General")), "", "123456789012345=TRUE"},
		{
			workbook(t, [][]any{{"id", "housing_unit"}, {"a", 7}, {}, {356938035643809}, {"b"}, {"c", 123456789012}}, bold), "",
			"a=7 356938035643809= b= c=123456789012",
		},
	} {
		if got, err := read(c.content, c.encoding); err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("got %q, %v; want %s", got, err, c.want)
		}
	}
}

func TestRowsThatAFilterHidesAreReadWithANote(t *testing.T) {
	hide := func(book *excelize.File) error { return book.SetRowVisible("Sheet1", 3, false) }
	table, err := open(workbook(t, [][]any{{"id"}, {"a"}, {"b"}}, hide), "")
	must(t, err)
	if rows := slices.Collect(table.Rows()); len(rows) != 2 || len(table.Notes) != 1 || !strings.Contains(table.Notes[0], "such as row 3") {
		t.Errorf("got %v, with the notes %q", rows, table.Notes)
	}
}

func TestRefusalNamesTheRowAndTheCause(t *testing.T) {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", UncompressedSize64: maxUnzippedBytes + 1})
	must(t, errors.Join(err, archive.Close()))
	whole := workbook(t, [][]any{{"id"}, {"a"}})
	damaged := []byte(whole)
	damaged[strings.Index(whole, "sheet1.xml")+60] ^= 0xff

	for want, content := range map[string]string{
		"file: no column is named id":                  "serial,housing_unit\na,b",
		"row 1: two columns are named id":              "id,ID\na,b",
		"row 3: the text is not valid":                 "id\na\nPe\xf1a",
		"--encoding":                                   "i\x00d\x00",
		"row 2: a quoted cell does not end":            "id,housing_unit\na,\"elm\nb,oak\n",
		"row 3: a quoted cell does not end":            "id,housing_unit\n\na\"b,\"elm\nb,oak\n",
		`row 4: "6" is past the header's last column`:  "id,kw\n\n\na,3,6",
		"row 2: housing_unit is #N/A":                  "id,housing_unit\na,#N/A",
		"row 3: kw is #REF!":                           workbook(t, [][]any{{"id", "kw"}, {}, {"a", "#REF!"}}),
		"row 101: kw is #N/A, from a formula":          "id,kw\n" + strings.Repeat("a,#N/A\n", 150),
		"these are the first 100 faults":               "id,kw\n" + strings.Repeat("a,#N/A\n", 101),
		"XLS file":                                     string(oldExcelSignature),
		"unzips to more than":                          bomb.String(),
		"not a valid zip file":                         whole[:len(whole)/2],
		"cannot be read as an XLSX workbook":           string(damaged),
		`"Other" and "Sheet1" both have such a table;`: workbook(t, [][]any{{"id"}, {"a"}}, secondSheet("id")),
	} {
		if _, err := read(content, ""); !errors.Is(err, fleet.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTooManyRowsAreRefusedBeforeAnyIsHandedOut(t *testing.T) {
	full := "id\n" + strings.Repeat("a\n\n", layout.MaxRows)
	_, err := open(full, "")
	must(t, err)
	if _, err := open(full+"a", ""); err == nil || !strings.Contains(err.Error(), "more than 200 rows") {
		t.Errorf("got %v", err)
	}
}

func TestNumberIsReadOnlyWhereItsMarksAreClear(t *testing.T) {
	for content, want := range map[string]any{
		"id,kw\na,3.6 kW":       3.6,
		"id,kw\na,\"3,6\"":      3.6,
		"id,kw\na,３．６":          3.6,
		"id,kw\na,3.517":        3.517,
		"id;kw\na;3,517":        3.517,
		"id;kw\na;3.517\nb;3.6": 3.517,
		"id;kw\na;3.517\nb;3,6": 3517.0,
		"id;kw\na;1.250,5":      1250.5,
		"id;kw\na;1\u00a0250,5": 1250.5,
		"id,kw\na,\"1,250.5\"":  1250.5,
		"id;kw\na;3.517\nb;4":   ErrAmbiguous,
		"id,kw\na,\"3,517\"":    ErrAmbiguous,
		"id,kw\na,3.6 tons":     errNotNumber,
		"id,kw\na,NaN":          errNotNumber,
		"id,kw\na,3 6":          errNotNumber,
		workbook(t, [][]any{{"id", "kw"}, {"a", 3.65}}, numberFormat("B2", "0")): 3.65,
	} {
		table, err := open(content, "")
		must(t, err)
		var got any
		if got, err = table.Number(slices.Collect(table.Rows())[0], 1, "kW"); err != nil {
			got = err
		}
		if got != want {
			t.Errorf("%.40q: got %v, want %v", content, got, want)
		}
	}
}

func TestFormulasAreWrittenAsText(t *testing.T) {
	rows := slices.Values([][]string{{"=1+1", "@a", "'=b", "'c", "d-e"}})
	var text, saved bytes.Buffer
	must(t, errors.Join(WriteCSV(&text, rows), WriteXLSX(&saved, rows)))
	if diff := cmp.Diff("'=1+1,'@a,''=b,'c,d-e\n", text.String()); diff != "" {
		t.Error(diff)
	}
	book, err := excelize.OpenReader(&saved)
	must(t, err)
	formula, formulaErr := book.GetCellFormula("Sheet1", "A1")
	value, valueErr := book.GetCellValue("Sheet1", "A1")
	must(t, errors.Join(formulaErr, valueErr))
	if formula != "" || value != "=1+1" {
		t.Errorf("A1 has formula %q and value %q", formula, value)
	}
}

// rawWorkbook has the header id,kw and then a row of these cells, as other programs than excelize write them.
func rawWorkbook(t *testing.T, cells, calculation, sharedStrings string) string {
	t.Helper()
	var saved bytes.Buffer
	archive := zip.NewWriter(&saved)
	for name, content := range map[string]string{
		"_rels/.rels": `<Relationships><Relationship Id="b" Type="x/officeDocument" Target="book.xml"/></Relationships>`,
		"_rels/book.xml.rels": `<Relationships><Relationship Id="s" Type="x/worksheet" Target="sheet.xml"/>` +
			`<Relationship Id="t" Type="x/sharedStrings" Target="texts.xml"/></Relationships>`,
		"book.xml":  `<workbook><sheets><sheet name="One" id="s"/></sheets>` + calculation + `</workbook>`,
		"texts.xml": `<sst><si><t>id</t></si><si><t>kw</t></si>` + sharedStrings + `</sst>`,
		"sheet.xml": `<worksheet><row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row><row>` + cells + `</row></worksheet>`,
	} {
		part, err := archive.Create(name)
		must(t, err)
		_, err = part.Write([]byte(content))
		must(t, err)
	}
	must(t, archive.Close())
	return saved.String()
}

func TestCellThatHasLostItsValueIsRefusedByName(t *testing.T) {
	const unsaved, rounded = "row 2: cell B2 (kw) is a formula with no saved value", "row 2: cell B2 (kw) is a number of over 15 digits"
	raw := func(cell, calculation string) string { return rawWorkbook(t, "<c><v>7</v></c>"+cell, calculation, "") }
	formula := func(book *excelize.File) error { return book.SetCellFormula("Sheet1", "B2", `IF(A2>0,"yes","no")`) }
	wants := map[string]string{
		workbook(t, [][]any{{"id", "kw"}, {7}}, formula): unsaved,

		raw(`<c><f>A2</f><v></v></c>`, ""):                              unsaved, // as openpyxl writes it
		raw(`<c><f>A2</f><v>0</v></c>`, `<calcPr fullCalcOnLoad="1"/>`): unsaved, // and XlsxWriter
		raw(`<c><f t="shared" si="0"/></c>`, ""):                        unsaved,
		raw(`<c t="e"><f>A2</f><v>#CALC!</v></c>`, ""):                  "cell B2 (kw) is #CALC!",
		raw(`<c><f>A2-7</f><v>0</v></c>`, ""):                           "",
		raw(`<c t="str"><f>""</f><v></v></c>`, ""):                      "",
		raw(`<c><v>999999999999999</v></c>`, ""):                        "",
	}
	for _, format := range []string{"General", "0", "@", "#,##0", "0.00E+00", "00000000000000000000", `"AC-"0`} {
		wants[workbook(t, [][]any{{"id", "kw"}, {7, 1234567890123456}}, numberFormat("B2", format))] = rounded
	}
	for content, want := range wants {
		if _, err := read(content, ""); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		table, err := Open(Source{Content: strings.NewReader(content), Mapping: map[string]string{"kw": Ignored}}, layout)
		must(t, err)
		if rows := slices.Collect(table.Rows()); table.Err() != nil || !slices.Equal(rows[0].Cells, []string{"7", ""}) {
			t.Errorf("with the column ignored, got %v, %v", rows, table.Err())
		}
	}
}
