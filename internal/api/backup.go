package api

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// BackupType is the media type of a backup.
const BackupType = "application/gzip"

// Backup starts the download of a single machine's data. The caller closes it.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return c.download(ctx, "/backup")
}

func (c *Client) download(ctx context.Context, path string) (io.ReadCloser, error) {
	request, err := c.request(ctx, http.MethodGet, path, "application/json", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request) // it may take hours
	if err != nil {
		return nil, noAnswer(request, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	_, err = decode[struct{}](response)
	return nil, err
}
