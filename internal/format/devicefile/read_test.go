package devicefile

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

var exporters = map[string]func(io.Writer, []*device.Device, Presence) error{"csv": ExportCSV, "xlsx": ExportXLSX}

func source(content string) sheet.Source {
	return sheet.Source{Name: "devices.csv", Content: strings.NewReader(content)}
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t rapid.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestRowsBecomeEnrollmentsThatSetOnlyFilledCells(t *testing.T) {
	file, err := Read(source(`Fleet list
Key;Rated (kW);ID;Housing Unit;NEIGHBORHOOD;feeder;Exempt?;tags;;Install Date
;kW;;;;;;;;
secret;3,6;000123;elm-12;Elm` + "\u00a0" + `Park;F1;Y;pool, solar;7;2024-03-15

;n/a;1E5;;;;;;;
;;ac-3;;;;FALSE;[]
;3,6;Total
`))
	must(t, err)
	equal(t, file, &File{
		Enrollments: []device.Enrollment{
			{ID: "000123", Key: "secret", ProfileEdit: device.ProfileEdit{
				HousingUnit: new("elm-12"), Neighborhood: new("Elm Park"), Feeder: new("F1"), RatedKW: new(3.6), Exempt: new(true),
				Tags: &[]string{"pool", "solar"}, Attributes: map[string]string{"install_date": "2024-03-15"},
			}},
			{ID: "1E5"},
			{ID: "ac-3", ProfileEdit: device.ProfileEdit{Exempt: new(false), Tags: &[]string{}}},
		},
		Rows: []int{4, 6, 7},
		Remarks: Remarks{Columns: file.Columns, Notes: []string{
			"column 9 has no name and was not read",
			`column "Install Date" is kept as the attribute "install_date"`,
			"row 8 was taken for a total and not read",
		}},
	})
}

func TestAllFaultyRowsAreReportedTogether(t *testing.T) {
	_, err := Read(source("id,rated_kw,exempt\nac-1,3.6 tons\nac-2,,maybe\nac-1\n,4\n1.23457E+15\nac-3\n"))
	equal(t, errors.Is(err, fleet.ErrInvalid) && fleet.IsRefusal(err), true)
	equal(t, err.Error(), `devices.csv, row 2: rated_kw is "3.6 tons"; give a number of kilowatts, such as 3.6
devices.csv, row 3: exempt is "maybe"; give yes or no
devices.csv, row 4: id "ac-1" is also in row 2; keep one of the two
devices.csv, row 5: id is empty; give each device an id, such as ac-17
devices.csv, row 6: id is "1.23457E+15", a long number that a spreadsheet rounded; format the column as text and enter the ids again`)
}

func TestKeyThatASpreadsheetRoundedIsRefused(t *testing.T) {
	_, err := Read(source("id,key\nac-1,1.23457E+19\n"))
	equal(t, err.Error(), "devices.csv, row 2: key is a long number that a spreadsheet rounded; format the column as text and enter the keys again")
}

func TestNearMissOfExemptIsRefused(t *testing.T) {
	for titles, wantRefused := range map[string]bool{
		"exmept": true, "excempt": true, "exemt": true, "Exempted": true, "is_exempt": true, "Medical exemption": true,
		"medical exmpt": true, "exempt,exemt": true,
		"Life Support": true, "Medical Baseline": true, "Do Not Curtail": true, "DO_NOT_SHED": true, "exempt,Life Support": false,
		"event": false, "export": false, "temp": false, "exempt,Exempt reason": false, "attributes.exempted": false,
	} {
		_, err := Read(source("id," + titles + "\nac-1,yes"))
		if wantRefused != (err != nil) || wantRefused && !strings.Contains(err.Error(), "looks like exempt") {
			t.Errorf("%s: got %v", titles, err)
		}
	}
}

func TestUnlikeHomesAreNeverReadAsOne(t *testing.T) {
	_, err := Read(source("id;housing_unit;feeder\nac-1;4.10022E+11\nac-2;;4,1E+11\n"))
	const advice = ", a long number that a spreadsheet rounded; format the column as text and enter its values again"
	equal(t, err.Error(), `devices.csv, row 2: housing_unit is "4.10022E+11"`+advice+"\n"+`devices.csv, row 3: feeder is "4,1E+11"`+advice)

	for cell, lost := range map[string]bool{"4.10022E11": true, "########": true, "4E11": false, "#4": false} {
		_, err := Read(source("id,housing_unit\nac-1," + cell))
		equal(t, err != nil, lost)
	}

	file, err := Read(source("id,housing_unit\nac-1,N/A\nac-2,-\n"))
	must(t, err)
	equal(t, file.Enrollments, []device.Enrollment{{ID: "ac-1"}, {ID: "ac-2"}})
}

func TestSuggestedHeaderImports(t *testing.T) {
	for name, read := range map[string]func(sheet.Source) error{
		"import":     func(s sheet.Source) error { _, err := Read(s); return err },
		"allow list": func(s sheet.Source) error { _, err := ReadAllowList(s); return err },
		"keys":       func(s sheet.Source) error { _, err := ReadKeys(s); return err },
	} {
		_, header, _ := strings.Cut(read(source("serial\n7")).Error(), "a header row, such as ")
		if err := read(source(header + "\nac-1" + strings.Repeat(",", strings.Count(header, ",")) + "s3cret")); err != nil {
			t.Errorf("%s, with the header %q: %v", name, header, err)
		}
	}
}

func TestAnyColumnMapsToAnyField(t *testing.T) {
	read := func(mapping map[string]string) (*File, error) {
		file := source("Device ID,id,Life Support,feeder,Notes\nac-1,7,Y,elm-1,#N/A\n")
		file.Mapping = mapping
		return Read(file)
	}
	file, err := read(map[string]string{
		"device id": "id", "id": "attributes.row", "Life Support": "exempt", "feeder": "housing_unit", "Notes": "-",
	})
	must(t, err)
	equal(t, file.Enrollments, []device.Enrollment{{ID: "ac-1", ProfileEdit: device.ProfileEdit{
		HousingUnit: new("elm-1"), Exempt: new(true), Attributes: map[string]string{"row": "7"},
	}}})
	for want, mapping := range map[string]map[string]string{
		"two columns are named id":        {"Device ID": "id"},
		`no column is titled "Life Supp"`: {"Life Supp": "exempt"},
		`"exmept", which is no field`:     {"Life Support": "exmept"},
	} {
		if _, err := read(mapping); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestExportAndEditsImportBackUnchanged(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	pieces := rapid.SampledFrom([]string{
		"a", "B", " ", "=", "'", `"`, ",", ";", "[", "-", "@", "\u00a0", "e\u0301", "000123", "1E5", "#N/A", "n/a", "4.1E+11", "_x0041_", "<&", "id", "key", "exempt",
	})
	text := rapid.Map(rapid.SliceOfN(pieces, 1, 4), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		want, _ := device.ProfileEdit{
			HousingUnit: rapid.Ptr(text, true).Draw(t, "housing unit"),
			Feeder:      rapid.Ptr(text, true).Draw(t, "feeder"),
			RatedKW:     new(float64(rapid.IntRange(0, 9000).Draw(t, "watts")) / 1000),
			Exempt:      new(rapid.Bool().Draw(t, "exempt")),
			Tags:        new(rapid.SliceOfN(text, 0, 3).Draw(t, "tags")),
			Attributes:  rapid.MapOfN(text, text, 0, 3).Draw(t, "attributes"),
		}.Apply(device.Profile{})
		id := rapid.SampledFrom([]string{"000123", "1E5", "id", "Total"}).Draw(t, "id")
		for format, export := range exporters {
			var saved bytes.Buffer
			must(t, export(&saved, []*device.Device{{ID: id, Profile: want}}, nil))
			file, err := Read(sheet.Source{Name: format, Content: &saved})
			must(t, err)
			got, _ := file.Enrollments[0].Apply(device.Profile{})
			equal(t, file.Enrollments[0].ID, id)
			equal(t, got, want)
		}

		other := device.Profile{HousingUnit: "h", Neighborhood: "n", RatedKW: 1, Exempt: true, Tags: []string{"t"}, Attributes: map[string]string{"x": "y"}}
		for _, change := range [][2]device.Profile{{other, want}, {want, other}} {
			var saved bytes.Buffer
			must(t, WriteEdits(&saved, []device.Enrollment{{ID: id, ProfileEdit: change[0].EditTo(&change[1])}}))
			file, err := Read(sheet.Source{Name: "edits", Content: &saved})
			must(t, err)
			got, _ := file.Enrollments[0].Apply(change[0])
			equal(t, got, change[1])
		}
	})
}

func BenchmarkRead(b *testing.B) {
	devices := make([]*device.Device, 250_000)
	for i := range devices {
		devices[i] = &device.Device{ID: fmt.Sprintf("ac-%07d", i), Profile: device.Profile{
			HousingUnit: fmt.Sprint("home-", i), Neighborhood: fmt.Sprint("area-", i/500), Feeder: "f1", RatedKW: 3.6, Tags: []string{"pool"},
		}}
	}
	for format, export := range exporters {
		b.Run(format, func(b *testing.B) {
			var saved strings.Builder
			must(b, export(&saved, devices, nil))
			for b.Loop() {
				_, err := Read(source(saved.String()))
				must(b, err)
			}
		})
	}
}
