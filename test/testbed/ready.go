package testbed

import (
	"net/http"
	"time"
)

// Ready reports whether the Kingfleet server at a base URL says that it is ready.
func Ready(url string) bool {
	response, err := (&http.Client{Timeout: time.Second}).Get(url + "/readyz")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
