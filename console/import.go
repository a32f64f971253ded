package console

import (
	"cmp"
	"context"
	"net/http"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/devicefile"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/sheet"
)

func (s *server) importRoutes() {
	route(s, "POST /devices/import", http.StatusOK, "Import devices", s.importDevices)
	s.takesFile("/devices/import", "A CSV, TSV or XLSX file, alone or in a form beside a keys file.", api.FilePart, api.KeysPart)
}

func (s *server) importDevices(ctx context.Context, in *upload) (api.ImportResult, error) {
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
	result, err := s.Control.Import(ctx, file.Enrollments, in.options())
	return showImport(file, result, in.DryRun), err
}

func fillKeys(enrollments []fleet.Enrollment, keys []devicefile.Key) {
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
	}
	rows := file.Enrollments
	for i, created := range result.Created {
		for rows[0].ID != created.ID { // both are in the order of the file
			rows = rows[1:]
		}
		shown.Created[i] = api.CreatedDevice{ID: created.ID, Key: created.Key, KeyGiven: rows[0].Key != ""}
	}
	for i, updated := range result.Updated {
		shown.Updated[i] = api.UpdatedDevice(updated)
	}
	return shown
}
