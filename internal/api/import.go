package api

import (
	"context"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strconv"

	"github.com/kingfleet/kingfleet/internal/format/devicefile"
)

const (
	// FilePart and KeysPart name the parts of an import that is sent as a form.
	FilePart = "file"
	KeysPart = "keys"

	// ProgressHeader comes with each 102 answer to an import: "done/total".
	ProgressHeader = "Import-Progress"
)

// An ImportResult says what an import changed, or would change, in the order of its rows.
type ImportResult struct {
	DryRun      bool            `json:"dry_run"`
	Created     []CreatedDevice `json:"created"`
	Updated     []UpdatedDevice `json:"updated" doc:"Changes of exemption come first, with the housemates that they reach."`
	Unchanged   int             `json:"unchanged"`
	KeysIgnored []string        `json:"keys_ignored" doc:"Enrolled devices that keep their key, though another was given."`
	Notes       []string        `json:"notes" doc:"Which columns became attributes, and what was left out."`

	Columns []devicefile.Column `json:"columns" doc:"What each of the file's columns was read as."`
	Undo    string              `json:"undo,omitempty" doc:"If asked for: an import file, in CSV, that gives the updated devices their old values."`
}

// A CreatedDevice is one that an import enrolls.
type CreatedDevice struct {
	ID       string `json:"id"`
	Key      string `json:"key,omitempty" doc:"Present only if the server made it, which a dry run does not."`
	KeyGiven bool   `json:"key_given,omitempty" doc:"Whether the request held the device's key."`
	Exempt   bool   `json:"exempt,omitempty"`
}

// An UpdatedDevice has the old and the new values of the fields that an import changes.
type UpdatedDevice struct {
	ID     string      `json:"id"`
	Fields []string    `json:"fields"`
	Old    ProfileEdit `json:"old"`
	New    ProfileEdit `json:"new"`
}

// An Import is a file of devices, and how to take it in.
type Import struct {
	Name     string // for messages
	Content  []byte
	Encoding string
	DryRun   bool

	Columns       []string // each like "Device ID=id"
	EndExemptions bool
	Undo          bool // asks for a file that undoes the import

	// Keys go to the devices whose rows have none.
	Keys []devicefile.Key

	// Progress, if set, is told how many devices the server has written.
	Progress func(done, total int)
}

// Import enrolls and edits devices: all of them, or none.
func (c *Client) Import(ctx context.Context, in Import) (ImportResult, error) {
	return Upload[ImportResult](ctx, c, "/devices/import", in)
}

// Upload posts a file to a route that imports it.
func Upload[T any](ctx context.Context, c *Client, path string, in Import) (answer T, err error) {
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
		var done, total int
		if _, err := fmt.Sscanf(header.Get(ProgressHeader), "%d/%d", &done, &total); err == nil && in.Progress != nil {
			in.Progress(done, total)
		}
		return nil
	}})
	query := url.Values{
		"dry_run":  {strconv.FormatBool(in.DryRun)},
		"progress": {strconv.FormatBool(in.Progress != nil)},
		"encoding": {in.Encoding},
		"column":   in.Columns,
	}
	if in.EndExemptions {
		query.Set("end_exemptions", "true")
	}
	if in.Undo {
		query.Set("undo", "true")
	}

	body, pipe := io.Pipe()
	defer body.Close()
	form := multipart.NewWriter(pipe)
	request, err := c.request(ctx, http.MethodPost, path+"?"+query.Encode(), form.FormDataContentType(), body)
	if err != nil {
		return answer, err
	}
	// A wrong token then gets its answer, rather than a connection closed in mid-upload.
	request.Header.Set("Expect", "100-continue")
	go func() { pipe.CloseWithError(in.write(form)) }()
	return exchange[T](http.DefaultClient, request)
}

func (in Import) write(form *multipart.Writer) error {
	if len(in.Keys) > 0 {
		part, err := form.CreateFormFile(KeysPart, "keys.csv")
		if err != nil {
			return err
		}
		if err := devicefile.WriteKeys(part, in.Keys); err != nil {
			return err
		}
	}
	part, err := form.CreateFormFile(FilePart, in.Name)
	if err != nil {
		return err
	}
	if _, err := part.Write(in.Content); err != nil {
		return err
	}
	return form.Close()
}
