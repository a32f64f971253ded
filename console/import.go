package console

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"strings"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/devicefile"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

func (s *server) importRoutes() {
	route(s, "POST /devices/import", http.StatusOK, "Import devices", s.importDevices)
	s.takesFile("/devices/import", "A CSV, TSV or XLSX file, alone or in a form beside a keys file.", api.FilePart, api.KeysPart)
	s.importUndoRoutes()
}

type deviceUpload struct {
	Upload
	Undo bool `query:"undo" doc:"Put in the answer a file that undoes the changes to enrolled devices."`
}

func (s *server) importDevices(ctx context.Context, in *deviceUpload) (api.ImportResult, error) {
	done, err := s.awaitTurnToImport(ctx)
	if err != nil {
		return api.ImportResult{}, err
	}
	defer done()

	var file *devicefile.File
	var keys []devicefile.Key
	err = in.read(map[string]partReader{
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
	twins := s.Control.RemarkOnCase(idsOf(file.Enrollments, func(e device.Enrollment) string { return e.ID }))
	result, err := s.Control.Import(ctx, file.Enrollments, in.options())
	if fleet.IsRefusal(err) {
		problem := s.problem(ctx, "", err)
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

func idsOf[T any](rows []T, id func(T) string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, row := range rows {
			if !yield(id(row)) {
				return
			}
		}
	}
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

func showImport(file *devicefile.File, result control.ImportResult, dryRun bool) api.ImportResult {
	shown := api.ImportResult{
		DryRun:      dryRun,
		Created:     make([]api.CreatedDevice, len(result.Created)),
		Updated:     make([]api.UpdatedDevice, len(result.Updated)),
		Unchanged:   result.Unchanged,
		KeysIgnored: append([]string{}, result.KeysIgnored...),
		Notes:       append([]string{}, file.Notes...),
		Columns:     file.Columns,
	}
	if ids := result.Overruled; len(ids) > 0 {
		shown.Notes = append(shown.Notes, fmt.Sprintf("a no under exempt has no effect where another row says yes for the home, or the device is new to an exempt one; "+
			"that keeps %d exempt, such as %s", len(ids), strings.Join(ids[:min(len(ids), maxFaultsShown)], ", ")))
	}
	rows := file.Enrollments
	for i, created := range result.Created {
		for rows[0].ID != created.ID { // both are in the order of the file
			rows = rows[1:]
		}
		shown.Created[i] = api.CreatedDevice{ID: created.ID, Key: created.Key, KeyGiven: rows[0].Key != "", Exempt: created.Exempt}
	}
	for i, updated := range result.Updated {
		shown.Updated[i] = api.UpdatedDevice(updated)
	}
	return shown
}
