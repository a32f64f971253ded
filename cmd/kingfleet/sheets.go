package main

import (
	"os"

	sim "github.com/kingfleet/kingfleet/firmware-sim"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/format/devicefile"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

// sheetFlags are for the commands that read files of devices themselves, with no server.
type sheetFlags struct {
	Encoding string `placeholder:"NAME" help:"The encoding of CSV and TSV files, such as windows-1252, if it is not UTF-8."`
}

func (f sheetFlags) readColumn(path, name string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return devicefile.ReadColumn(sheet.Source{Name: path, Content: file, Encoding: f.Encoding}, name)
}

func (f sheetFlags) readCredentials(path string) ([]sim.Credential, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	keys, err := devicefile.ReadKeys(sheet.Source{Name: path, Content: file, Encoding: f.Encoding})
	return api.Each(keys, func(key devicefile.Key) sim.Credential { return sim.Credential(key) }), err
}
