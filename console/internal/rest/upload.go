package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
	"github.com/kingfleet/kingfleet/internal/service/devices"
)

const (
	uploadTimeout = 15 * time.Minute

	// uploadSilence keeps a stalled upload from holding up the imports that wait for its turn.
	uploadSilence = 30 * time.Second

	maxFileName = 256
	unnamedFile = "the file"
)

// AddImport is Add for a route that takes a file, alone or as some parts of a form. Imports take turns.
func AddImport[I, O any](a *API, rule access.Rule, pattern, summary string, handle Handler[I, O], description string, parts ...string) {
	file := &huma.Schema{Type: huma.TypeString, Format: "binary"}
	form := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}, Required: []string{api.FilePart}}
	for _, part := range parts {
		form.Properties[part] = file
	}
	content := map[string]*huma.MediaType{"application/octet-stream": {Schema: file}, "multipart/form-data": {Schema: form}}
	Add(a, rule, pattern, summary, func(ctx context.Context, by access.Caller, in *I) (out O, err error) {
		if err := a.importing.Acquire(ctx, 1); err != nil {
			return out, err
		}
		defer a.importing.Release(1)
		return handle(ctx, by, in)
	}, func(r *Route) {
		r.upload = &huma.RequestBody{Description: description, Required: true, Content: content}
	})
}

// Upload is the input of a route that takes a file. It is exported so that huma reads it when it is embedded.
type Upload struct {
	DryRun   bool   `query:"dry_run" doc:"Report the changes and make none."`
	Encoding string `query:"encoding" doc:"The file's encoding, such as windows-1252, if it is not UTF-8."`
	Progress bool   `query:"progress" doc:"Send 102 answers with an Import-Progress header while rows are written."`

	Columns       []string `query:"column,explode" maxItems:"256" doc:"TITLE=FIELD reads the column with that title as a field, as attributes.NAME, or with -, not at all."`
	EndExemptions bool     `query:"end_exemptions" doc:"Let the file end exemptions. Without this, one that would is refused."`

	Browser
}

// A PartReader takes in one part of an upload.
type PartReader func(sheet.Source) error

// Read gives each part of a form to the reader of its name. A body that is no form is the part api.FilePart.
func (u *Upload) Read(readers map[string]PartReader) (err error) {
	mapping, err := u.mapping()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(u.r.Context(), uploadTimeout)
	defer cancel()
	u.r.Body = &steadyBody{u.r.Body, http.NewResponseController(u.w), time.Now().Add(uploadTimeout)}
	file := sheet.Source{Name: unnamedFile, Content: u.r.Body, Encoding: u.Encoding, Mapping: mapping, Memory: importMemory(), Done: ctx.Done()}

	switch form, notForm := u.r.MultipartReader(); {
	case notForm == nil:
		err = readForm(form, file, readers)
	case u.r.ContentLength > sheet.MaxFileBytes:
		return api.NewProblem(http.StatusRequestEntityTooLarge, "the file is over 1 GiB; split it")
	default:
		err = readers[api.FilePart](file)
	}
	if err != nil && !errors.Is(err, fleet.ErrInvalid) {
		return api.NewProblem(http.StatusBadRequest, fmt.Sprintf("the upload is not complete (%v); send it again", err))
	}
	return err
}

func (u *Upload) mapping() (map[string]string, error) {
	mapping := make(map[string]string)
	for _, pair := range u.Columns {
		cut := strings.LastIndex(pair, "=")
		if cut < 1 {
			return nil, fleet.Invalidf(`column is %.80q; give a title and a field, as in "Device ID=id"`, pair)
		}
		mapping[strings.TrimSpace(pair[:cut])] = strings.TrimSpace(pair[cut+1:])
	}
	return mapping, nil
}

// A steadyBody fails if it falls silent, or is not whole by a time.
type steadyBody struct {
	io.ReadCloser
	connection *http.ResponseController
	end        time.Time
}

func (b *steadyBody) Read(p []byte) (int, error) {
	_ = b.connection.SetReadDeadline(time.Now().Add(min(uploadSilence, time.Until(b.end)))) // every real connection takes one
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		_ = b.connection.SetReadDeadline(time.Time{}) // one that stayed would cancel the request
	}
	return n, err
}

// readForm reads the part api.FilePart as file says. Any other is a keys file, which needs no help and less memory.
func readForm(form *multipart.Reader, file sheet.Source, readers map[string]PartReader) error {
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
		source := file
		source.Name, source.Content = cmp.Or(fleet.Printable(part.FileName(), maxFileName), unnamedFile), part
		if name != api.FilePart {
			source.Encoding, source.Mapping, source.Memory = "", nil, source.Memory/2+1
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

// Options are those that the request asks for.
func (u *Upload) Options() devices.ImportOptions {
	return devices.ImportOptions{DryRun: u.DryRun, EndExemptions: u.EndExemptions, Progress: u.report}
}

// report uses interim answers, which leave the final status free to be a refusal.
// Some HTTP clients take one for the final answer, so they must be asked for.
func (u *Upload) report(done, total int) {
	if u.Progress {
		u.w.Header().Set(api.ProgressHeader, fmt.Sprintf("%d/%d", done, total))
		u.w.WriteHeader(http.StatusProcessing)
	}
}

// importMemory returns what an import may take: two thirds of what is left below the
// process's memory limit, so that the collector and the other work have room.
func importMemory() int64 {
	limit := debug.SetMemoryLimit(-1)
	if liveHeap() > limit/8 {
		runtime.GC() // the figure may still count the last import
	}
	return max(1, (limit-liveHeap())/3*2)
}

func liveHeap() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
