package devicefile

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

func FuzzImportedTextSurvivesAnExport(f *testing.F) {
	f.Add([]byte("id,housing_unit,rated_kw,exempt,tags,key,Color\nac-1,elm-1,3.6,yes,pool;solar,secret,\"a,\"\"b\"\n000123,,,,,,'=1\n"), "")
	f.Add([]byte("\ufeffDevices\r\n\r\nID;Rated (kW);Feeder\r\n;kW;\r\n=\"007\";\"1.234,5\";12\" duct\r\nTotal;9;\r\n"), "")
	f.Add([]byte("id\ttags\tneighborhood\na\t[\"x\",\"y\"]\tM\xfcnster\n"), "windows-1252")
	f.Add([]byte("\xff\xfei\x00d\x00\n\x00a\x00"), "")
	f.Fuzz(func(t *testing.T, content []byte, encoding string) {
		_, _ = ReadKeys(sheet.Source{Content: bytes.NewReader(content), Encoding: encoding}) // it must only not panic
		wantRefusalOrRoundTrip(t, sheet.Source{Content: bytes.NewReader(content), Encoding: encoding})
	})
}

// A change to a zipped file only breaks its checksum, so this one changes the XML inside.
func FuzzImportedWorksheetSurvivesAnExport(f *testing.F) {
	const header = `<row r="1"><c r="A1" t="inlineStr"><is><t>id</t></is></c><c t="str"><v>rated_kw</v></c><c t="str"><v>feeder</v></c></row>`
	f.Add(`<sheetData>` + header + `<row r="2"><c r="A2"><v>17</v></c><c r="B2" s="0"><f>1+2</f><v>3.5</v></c><c t="s"><v>0</v></c></row></sheetData>`)
	f.Add(`<sheetData>` + header + `<row><c><v>1</v></c><c r="C2" t="b"><v>1</v></c></row><row r="3"><c><v>2</v></c></row></sheetData>` +
		`<mergeCells><mergeCell ref="C2:C3"/></mergeCells>`)
	var blank bytes.Buffer
	must(f, ExportXLSX(&blank, nil, nil))
	f.Fuzz(func(t *testing.T, worksheet string) {
		wantRefusalOrRoundTrip(t, sheet.Source{Content: withWorksheet(t, blank.Bytes(), worksheet)})
	})
}

func withWorksheet(t testing.TB, workbook []byte, worksheet string) io.Reader {
	const name = "xl/worksheets/sheet1.xml"
	original, err := zip.NewReader(bytes.NewReader(workbook), int64(len(workbook)))
	must(t, err)
	var changed bytes.Buffer
	archive := zip.NewWriter(&changed)
	for _, part := range original.File {
		if part.Name != name {
			must(t, archive.Copy(part))
		}
	}
	part, err := archive.CreateHeader(&zip.FileHeader{Name: name})
	must(t, err)
	_, err = io.WriteString(part, "<worksheet>"+worksheet+"</worksheet>")
	must(t, errors.Join(err, archive.Close()))
	return &changed
}

func wantRefusalOrRoundTrip(t *testing.T, source sheet.Source) {
	file, err := Read(source)
	if errors.Is(err, fleet.ErrInvalid) {
		return
	}
	must(t, err)
	want := enrolled(t, file)
	var exported bytes.Buffer
	must(t, ExportCSV(&exported, want, nil))
	file, err = Read(sheet.Source{Name: "the export", Content: &exported})
	must(t, err)
	equal(t, enrolled(t, file), want)
}

func enrolled(t *testing.T, file *File) (devices []*device.Device) {
	for _, enrollment := range file.Enrollments {
		must(t, enrollment.Validate())
		profile, _ := enrollment.Apply(device.Profile{})
		devices = append(devices, &device.Device{ID: enrollment.ID, Profile: profile})
	}
	return devices
}
