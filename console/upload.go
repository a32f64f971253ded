package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/sheet"
)

const (
	uploadTimeout = 15 * time.Minute
	unnamedFile   = "the file"
)

// takesFile documents the body of a route that has been added. Declared any
// earlier, the body would be read by huma, under its limit.
func (s *server) takesFile(path, description string, parts ...string) {
	file := &huma.Schema{Type: huma.TypeString, Format: "binary"}
	form := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}, Required: []string{api.FilePart}}
	for _, part := range parts {
		form.Properties[part] = file
	}
	s.api.OpenAPI().Paths[api.Root+path].Post.RequestBody = &huma.RequestBody{
		Description: description,
		Required:    true,
		Content:     map[string]*huma.MediaType{"application/octet-stream": {Schema: file}, "multipart/form-data": {Schema: form}},
	}
}

func (s *server) awaitTurnToImport(ctx context.Context) (done func(), err error) {
	select {
	case s.importing <- struct{}{}:
		return func() { <-s.importing }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type upload struct {
	DryRun   bool   `query:"dry_run" doc:"Report the changes and make none."`
	Encoding string `query:"encoding" doc:"The file's encoding, such as windows-1252, if it is not UTF-8."`
	Progress bool   `query:"progress" doc:"Send 102 answers with an Import-Progress header while rows are written."`

	EndExemptions bool `query:"end_exemptions" doc:"Let the file end exemptions. Without this, one that would is refused."`

	r *http.Request
	w http.ResponseWriter
}

// Resolve is huma's way to hand over the request itself.
func (u *upload) Resolve(ctx huma.Context) []error {
	u.r, u.w = humago.Unwrap(ctx)
	return nil
}

type partReader func(sheet.Source) error

// read gives each part of a form to the reader of its name. A body that is no form is the part api.FilePart.
func (u *upload) read(readers map[string]partReader) (err error) {
	_ = http.NewResponseController(u.w).SetReadDeadline(time.Now().Add(uploadTimeout)) // every real connection takes one
	switch form, notForm := u.r.MultipartReader(); {
	case notForm == nil:
		err = u.readForm(form, readers)
	case u.r.ContentLength > sheet.MaxFileBytes:
		return api.NewProblem(http.StatusRequestEntityTooLarge, "the file is over 1 GiB; split it")
	default:
		err = readers[api.FilePart](sheet.Source{Name: unnamedFile, Content: u.r.Body, Encoding: u.Encoding})
	}
	if err != nil && !errors.Is(err, fleet.ErrInvalid) {
		return api.NewProblem(http.StatusBadRequest, fmt.Sprintf("the upload is not complete (%v); send it again", err))
	}
	return err
}

func (u *upload) readForm(form *multipart.Reader, readers map[string]partReader) error {
	unread := maps.Clone(readers)
	for {
		part, err := form.NextPart()
		if err == io.EOF { // not errors.Is: a form that is cut short gives a wrapped EOF
			break
		} else if err != nil {
			return err
		}
		name := part.FormName()
		read, expected := unread[name]
		if !expected {
			known := strings.Join(slices.Sorted(maps.Keys(readers)), " and one named ")
			return fleet.Invalidf("the form has an extra part %.40q; send at most one named %s", name, known)
		}
		delete(unread, name)
		source := sheet.Source{Name: cmp.Or(part.FileName(), unnamedFile), Content: part}
		if name == api.FilePart {
			source.Encoding = u.Encoding
		}
		if err := read(source); err != nil {
			return err
		}
	}
	if unread[api.FilePart] != nil {
		return fleet.Invalidf("the form has no part named file; put the devices in one")
	}
	return nil
}

func (u *upload) options() control.ImportOptions {
	return control.ImportOptions{DryRun: u.DryRun, EndExemptions: u.EndExemptions, Progress: u.report}
}

// report uses interim answers, which leave the final status free to be a refusal.
// Some HTTP clients take one for the final answer, so they must be asked for.
func (u *upload) report(done, total int) {
	if u.Progress {
		u.w.Header().Set(api.ProgressHeader, fmt.Sprintf("%d/%d", done, total))
		u.w.WriteHeader(http.StatusProcessing)
	}
}
