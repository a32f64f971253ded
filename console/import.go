package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/devicefile"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/sheet"
)

const (
	uploadTimeout = 15 * time.Minute
	unnamedFile   = "the file"
)

func (s *server) importRoutes() {
	route(s, "POST /devices/import", http.StatusOK, "Import devices", s.importDevices)

	// Declared any earlier, the body would be read by huma, under its limit.
	file := &huma.Schema{Type: huma.TypeString, Format: "binary"}
	s.api.OpenAPI().Paths[api.Root+"/devices/import"].Post.RequestBody = &huma.RequestBody{
		Description: "A CSV, TSV or XLSX file, alone or in a form beside a keys file.",
		Required:    true,
		Content: map[string]*huma.MediaType{
			"application/octet-stream": {Schema: file},
			"multipart/form-data": {Schema: &huma.Schema{
				Type:       huma.TypeObject,
				Properties: map[string]*huma.Schema{api.FilePart: file, api.KeysPart: file},
				Required:   []string{api.FilePart},
			}},
		},
	}
}

type upload struct {
	DryRun   bool   `query:"dry_run" doc:"Report the changes and make none."`
	Encoding string `query:"encoding" doc:"The file's encoding, such as windows-1252, if it is not UTF-8."`
	Progress bool   `query:"progress" doc:"Send 102 answers with an Import-Progress header while devices are written."`

	r *http.Request
	w http.ResponseWriter
}

// Resolve is huma's way to hand over the request itself.
func (u *upload) Resolve(ctx huma.Context) []error {
	u.r, u.w = humago.Unwrap(ctx)
	return nil
}

func (s *server) importDevices(ctx context.Context, in *upload) (api.ImportResult, error) {
	select {
	case s.importing <- struct{}{}:
		defer func() { <-s.importing }()
	case <-ctx.Done():
		return api.ImportResult{}, ctx.Err()
	}

	file, err := in.read()
	if err != nil {
		return api.ImportResult{}, err
	}
	result, err := s.Control.Import(ctx, file.Enrollments, control.ImportOptions{DryRun: in.DryRun, Progress: in.report})
	return showImport(file, result, in.DryRun), err
}

func (u *upload) read() (file *devicefile.File, err error) {
	_ = http.NewResponseController(u.w).SetReadDeadline(time.Now().Add(uploadTimeout)) // every real connection takes one
	switch form, notForm := u.r.MultipartReader(); {
	case notForm == nil:
		file, err = u.readForm(form)
	case u.r.ContentLength > sheet.MaxFileBytes:
		return nil, api.NewProblem(http.StatusRequestEntityTooLarge, "the file is over 1 GiB; split it")
	default:
		file, err = devicefile.Read(sheet.Source{Name: unnamedFile, Content: u.r.Body, Encoding: u.Encoding})
	}
	if err != nil && !errors.Is(err, fleet.ErrInvalid) {
		return nil, api.NewProblem(http.StatusBadRequest, fmt.Sprintf("the upload is not complete (%v); send it again", err))
	}
	return file, err
}

func (u *upload) readForm(form *multipart.Reader) (file *devicefile.File, err error) {
	var keys []devicefile.Key
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut short gives a wrapped EOF
			break
		} else if err != nil {
			return nil, err
		}
		source := sheet.Source{Name: cmp.Or(part.FileName(), unnamedFile), Content: part}
		switch name := part.FormName(); {
		case name == api.FilePart && file == nil:
			source.Encoding = u.Encoding
			file, err = devicefile.Read(source)
		case name == api.KeysPart && keys == nil:
			keys, err = devicefile.ReadKeys(source)
		default:
			err = fleet.Invalidf("the form has an extra part %.40q; send one named file, and at most one named keys", name)
		}
		if err != nil {
			return nil, err
		}
	}
	if file == nil {
		return nil, fleet.Invalidf("the form has no part named file; put the devices in one")
	}
	fillKeys(file.Enrollments, keys)
	return file, nil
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

// report uses interim answers, which leave the final status free to be a refusal.
// Some HTTP clients take one for the final answer, so they must be asked for.
func (u *upload) report(done, total int) {
	if u.Progress {
		u.w.Header().Set(api.ProgressHeader, fmt.Sprintf("%d/%d", done, total))
		u.w.WriteHeader(http.StatusProcessing)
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
