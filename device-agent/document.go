package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Document is what provisioning tells firmware. The key and the endpoints
// stay in the file, for the agent.
type Document struct {
	ScaleUnit      int
	ReportInterval time.Duration
}

// A storedDocument is the configuration document as its file holds it.
type storedDocument struct {
	ID             string          `json:"id"`
	Key            string          `json:"key"`
	Endpoints      endpoints       `json:"endpoints,omitzero"`
	Topics         json.RawMessage `json:"topics,omitempty"`
	ScaleUnit      int             `json:"scale_unit"`
	ReportInterval string          `json:"report_interval,omitempty"`

	// Rotating says that the server may have issued a key that never got here.
	Rotating bool `json:"rotating,omitzero"`
}

type endpoints struct {
	MQTT      string `json:"mqtt,omitempty"`
	MQTTS     string `json:"mqtts,omitempty"`
	WebSocket string `json:"websocket,omitempty"`
	HTTP      string `json:"http,omitempty"`
}

// best prefers TLS, and then MQTT.
func (e endpoints) best() string {
	for _, address := range []string{e.WebSocket, e.HTTP} {
		if strings.HasPrefix(address, "wss:") || strings.HasPrefix(address, "https:") {
			return cmp.Or(e.MQTTS, address)
		}
	}
	return cmp.Or(e.MQTTS, e.MQTT, e.WebSocket, e.HTTP)
}

func (d storedDocument) public() Document {
	interval, _ := time.ParseDuration(d.ReportInterval) // zero if there is none
	return Document{ScaleUnit: d.ScaleUnit, ReportInterval: interval}
}

func (d storedDocument) check(id string) error {
	switch {
	case d.Key == "":
		return errors.New("it holds no key")
	case d.ID != id:
		return fmt.Errorf("it is for device %q, not %s", d.ID, id)
	}
	return nil
}

// readDocument returns fs.ErrNotExist if the device has none.
func readDocument(config Config) (d storedDocument, err error) {
	if config.Document == "" {
		return d, fs.ErrNotExist
	}
	content, err := os.ReadFile(config.Document)
	if err != nil {
		return d, err
	}
	if err = json.Unmarshal(bytes.TrimPrefix(content, []byte("\uFEFF")), &d); err == nil {
		err = d.check(config.ID)
	}
	if err != nil {
		return d, fmt.Errorf("configuration document %s: %w; name this device's, as JSON in UTF-8, or a new file", config.Document, err)
	}
	return d, nil
}

// replaceDocument stores what obtain returns, whole or not at all, for its owner's
// eyes only. The server tells a key once, so obtain is not called unless the
// file's folder has taken a write.
func replaceDocument(path string, obtain func() (storedDocument, error)) error {
	if path == "" {
		return errors.New("there is no file for the configuration document; name one, to keep the key in")
	}
	cannot := func(err error) error {
		return fmt.Errorf("cannot keep the configuration document in %s; name a file in a writable folder: %w", path, err)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return cannot(err)
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	const room = 4 << 10 // taken now, in case the disk is full
	if _, err := draft.Write(make([]byte, room)); err != nil {
		return cannot(err)
	}

	d, err := obtain()
	if err != nil {
		return err
	}
	content, _ := json.MarshalIndent(d, "", "  ") // its topics came from JSON
	n, err := draft.WriteAt(append(content, '\n'), 0)
	if err = cmp.Or(err, draft.Truncate(int64(n)), draft.Sync()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err = cmp.Or(err, syncFolder(filepath.Dir(path))); err != nil {
		return cannot(err)
	}
	return nil
}

// syncFolder makes a rename outlast a power cut.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
