package rest

import (
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

const CSV = "text/csv; charset=utf-8"

// A File is an answer to be saved, which is small enough to make whole.
type File struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func CSVFile(name string, content []byte) *File { return &File{CSV, attachment(name), content} }

// Download is an answer that is sent as it is written. Without a name, it is not marked as one to be saved.
func Download(mediaType, name string, write func(io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(answer huma.Context) {
		answer.SetHeader("Content-Type", mediaType)
		if name != "" {
			answer.SetHeader("Content-Disposition", attachment(name))
		}
		if write(answer.BodyWriter()) != nil {
			panic(http.ErrAbortHandler) // so that half a file cannot pass for a whole one
		}
	}}
}

func attachment(name string) string { return `attachment; filename="` + name + `"` }
