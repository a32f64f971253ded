package devices

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/devicefile"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
	"github.com/kingfleet/kingfleet/internal/service/devices"
)

const maxOverruledListed = 5

func (r routes) addImports() {
	rest.AddImport(r.api, devices.MayEdit, "POST /devices/import", "Import devices", r.importFile,
		"A CSV, TSV or XLSX file, alone or in a form beside a keys file.", api.FilePart, api.KeysPart)
	rest.AddRaw(r.api, devices.MayUndoImports, "GET /audit/{seq}/undo.csv", "Get the file that undoes an import", r.getUndoFile,
		rest.Returns(rest.CSV, "An import file with the old values."))
}

type deviceUpload struct {
	rest.Upload
	Undo bool `query:"undo" doc:"Put in the answer a file that undoes the changes to enrolled devices."`
}

func (r routes) importFile(ctx context.Context, by access.Caller, in *deviceUpload) (api.ImportResult, error) {
	var file *devicefile.File
	var keys []devicefile.Key
	err := in.Read(map[string]rest.PartReader{
		api.FilePart: func(source sheet.Source) (err error) {
			file, err = devicefile.Read(source)
			return err
		},
		api.KeysPart: func(source sheet.Source) (err error) {
			keys, err = devicefile.ReadKeys(source)
			return err
		},
	})
	if err != nil {
		return api.ImportResult{}, err
	}
	fillKeys(file.Enrollments, keys)
	twins, err := r.RemarkOnCase(by, api.Each(file.Enrollments, func(e device.Enrollment) string { return e.ID }))
	if err != nil {
		return api.ImportResult{}, err
	}
	result, err := r.Import(ctx, by, file.Enrollments, in.Options())
	if fleet.IsRefusal(err) {
		problem := r.api.Problem(ctx, "", err)
		for _, column := range file.Columns {
			problem.Titles = append(problem.Titles, column.Title)
		}
		return api.ImportResult{}, problem
	} else if err != nil {
		return api.ImportResult{}, err
	}
	shown := showImport(file, result, in.DryRun)
	shown.Notes = append(shown.Notes, twins...)
	if in.Undo && len(result.Updated) > 0 {
		shown.Undo = undoFile(result.Updated)
	}
	return shown, nil
}

func fillKeys(enrollments []device.Enrollment, keys []devicefile.Key) {
	byID := make(map[string]string, len(keys))
	for _, key := range keys {
		byID[key.ID] = key.Key
	}
	for i := range enrollments {
		e := &enrollments[i]
		e.Key = cmp.Or(e.Key, byID[e.ID])
	}
}

func showImport(file *devicefile.File, result devices.ImportResult, dryRun bool) api.ImportResult {
	shown := api.ImportResult{
		DryRun:      dryRun,
		Created:     make([]api.CreatedDevice, len(result.Created)),
		Updated:     api.Each(result.Updated, showUpdated),
		Unchanged:   result.Unchanged,
		KeysIgnored: append([]string{}, result.KeysIgnored...),
		Notes:       append([]string{}, file.Notes...),
		Columns:     file.Columns,
	}
	if ids := result.Overruled; len(ids) > 0 {
		shown.Notes = append(shown.Notes, fmt.Sprintf("a no under exempt has no effect where another row says yes for the home, or the device is new to an exempt one; "+
			"that keeps %d exempt, such as %s", len(ids), strings.Join(ids[:min(len(ids), maxOverruledListed)], ", ")))
	}
	rows := file.Enrollments
	for i, created := range result.Created {
		for rows[0].ID != created.ID { // both are in the order of the file
			rows = rows[1:]
		}
		shown.Created[i] = api.CreatedDevice{ID: created.ID, Key: created.Key, KeyGiven: rows[0].Key != "", Exempt: created.Exempt}
	}
	return shown
}

func showUpdated(d devices.UpdatedDevice) api.UpdatedDevice {
	return api.UpdatedDevice{ID: d.ID, Fields: d.Fields, Old: api.ProfileEdit(d.Old), New: api.ProfileEdit(d.New)}
}

// undoFile returns an import file that gives the devices their old values.
func undoFile(updated []devices.UpdatedDevice) string {
	edits := api.Each(updated, func(d devices.UpdatedDevice) device.Enrollment {
		return device.Enrollment{ID: d.ID, ProfileEdit: d.Old}
	})
	var file strings.Builder
	_ = devicefile.WriteEdits(&file, edits) // a Builder never fails
	return file.String()
}

type auditEntryPath struct {
	Seq uint64 `path:"seq"`
}

func (r routes) getUndoFile(ctx context.Context, by access.Caller, in *auditEntryPath) (*rest.File, error) {
	updated, err := r.ImportedChanges(ctx, by, in.Seq)
	return rest.CSVFile("undo.csv", []byte(undoFile(updated))), err
}
