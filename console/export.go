package console

import (
	"bufio"
	"context"
	"io"
	"net/http"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/devicefile"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

// An exportFormat is one kind of file to which devices are exported.
type exportFormat struct {
	extension, name, mediaType string

	maxDevices int
	write      func(io.Writer, []*device.Device) error
}

var exportFormats = []exportFormat{
	{"csv", "CSV", "text/csv; charset=utf-8", device.MaxImportRows, devicefile.ExportCSV},
	{"xlsx", "XLSX", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", sheet.MaxWorksheetRows - 1, devicefile.ExportXLSX},
}

func (s *server) exportRoutes() {
	for _, format := range exportFormats {
		op := operation("GET /devices."+format.extension, http.StatusOK, "Export devices as "+format.name)
		op.Tags = []string{"devices"}
		op.Responses = map[string]*huma.Response{"200": {
			Description: "An import file, without keys.", Content: map[string]*huma.MediaType{format.mediaType: {}},
		}}
		register(s, op, func(ctx context.Context, filter *api.DeviceFilter) (*huma.StreamResponse, error) {
			return s.exportDevices(ctx, *filter, format)
		})
	}
}

func (s *server) exportDevices(ctx context.Context, filter api.DeviceFilter, format exportFormat) (*huma.StreamResponse, error) {
	if _, err := s.Registry.Sync(ctx); err != nil {
		return nil, err
	}
	online, err := s.Store.Online(ctx)
	if err != nil {
		return nil, err
	}
	matches, err := s.filterDevices(ctx, filter, online)
	if err != nil {
		return nil, err
	}
	count := int(matches.GetCardinality())
	if count > format.maxDevices {
		return nil, fleet.Invalidf("%d devices match, and a file of %s holds %d; narrow the export, as by feeder", count, format.name, format.maxDevices)
	}
	devices := make([]*device.Device, 0, count)
	for number := range roaring.Values(matches) {
		devices = append(devices, s.Registry.At(number))
	}
	return &huma.StreamResponse{Body: func(answer huma.Context) {
		answer.SetHeader("Content-Type", format.mediaType)
		answer.SetHeader("Content-Disposition", `attachment; filename="devices.`+format.extension+`"`)
		out := bufio.NewWriter(answer.BodyWriter())
		if format.write(out, devices) != nil || out.Flush() != nil {
			panic(http.ErrAbortHandler) // so that half a file cannot pass for a whole one
		}
	}}, nil
}
