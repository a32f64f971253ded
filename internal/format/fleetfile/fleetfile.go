// Package fleetfile reads and writes groups and configurations as YAML, with the
// fields of the REST API. Whether they are valid is left to the server.
package fleetfile

import (
	"cmp"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
	"github.com/kingfleet/kingfleet/internal/format/yamlfile"
)

// A File has groups, and the configurations that may use them.
type File struct {
	Groups         []Group         `json:"groups,omitempty"`
	Configurations []Configuration `json:"configurations,omitempty"`
}

// A Group is one group of a file.
type Group struct {
	Name        string `json:"name"`
	Where       string `json:"where"`
	Description string `json:"description,omitempty"`
	Line        int    `json:"-"`
}

// A Configuration is one configuration of a file.
type Configuration struct {
	Name string `json:"name"`
	configuration.Spec
	Line int `json:"-"`
}

// Read returns what a file holds. Each of its documents is a group or a configuration,
// a list of those, or such lists under the keys "groups" and "configurations".
func Read(r io.Reader) (file File, err error) {
	roots, err := yamlfile.Documents(r)
	for _, root := range roots {
		for _, node := range yamlfile.Items(root, "groups", "configurations") {
			err = cmp.Or(err, file.add(node))
		}
	}
	if err == nil && len(file.Groups)+len(file.Configurations) == 0 {
		err = errors.New("it holds no group or configuration; `kingfleet configurations export` shows the form")
	}
	return file, err
}

func (f *File) add(node *yaml.Node) error {
	has := func(field string) bool { return yamlfile.Has(node, field) }
	switch {
	case has("groups") || has("configurations"):
		_, err := yamlfile.Decode[File](node, "the file") // which names the key that is neither
		return err
	case has("target") || has("values"):
		c, err := yamlfile.Decode[Configuration](node, "a configuration")
		c.Line = node.Line
		f.Configurations = append(f.Configurations, c)
		return err
	}
	g, err := yamlfile.Decode[Group](node, "a group")
	g.Line = node.Line
	f.Groups = append(f.Groups, g)
	return err
}

// Write writes a file that Read takes back unchanged.
func Write(w io.Writer, file File) error { return yamlfile.Write(w, file) }
