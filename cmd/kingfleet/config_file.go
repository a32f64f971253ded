package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"
)

// A configFile is the path of a YAML file whose keys are the flags of its command.
// Any value in it may be a secret, so no message here quotes one.
type configFile string

// BeforeResolve lets the file fill the flags that neither the command line nor the environment sets.
func (configFile) BeforeResolve(ctx *kong.Context) error {
	flags := ctx.Flags()
	own := flags[slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == "config" })]
	path := string(ctx.FlagValue(own).(configFile))
	if path == "" {
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	settings, err := parseSettings(content, flags)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		if slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
			return nil, nil
		}
		return settings[flag.Name], nil
	}))
	return nil
}

// parseSettings returns each value, by its flag's name, in a form that the flag takes.
func parseSettings(content []byte, flags []*kong.Flag) (map[string]any, error) {
	if len(bytes.TrimSpace(content)) == 0 { // as after a failed copy; the defaults would start a new fleet
		return nil, errors.New("the file is empty; write the settings in it, or leave out --config")
	}
	pairs, err := parsePairs(content)
	if err != nil {
		return nil, err
	}
	settings := make(map[string]any)
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		name := strings.ToLower(strings.NewReplacer("_", "-", " ", "-").Replace(key.Value))
		i := slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == name && len(f.Envs) > 0 })
		if i < 0 || name == "config" {
			return nil, fmt.Errorf("line %d: there is no setting %q; the settings are the flags of serve", key.Line, key.Value)
		}
		if _, set := settings[name]; set {
			return nil, fmt.Errorf("line %d: %s is set twice; keep one", key.Line, key.Value)
		}
		if settings[name], err = settingFor(flags[i], cmp.Or(value.Alias, value)); err != nil {
			return nil, fmt.Errorf("line %d: %s %w", key.Line, key.Value, err)
		}
	}
	return settings, nil
}

// parsePairs returns the keys and values, in turn, of every document in the file.
func parsePairs(content []byte) (pairs []*yaml.Node, err error) {
	const form = `write one setting a line, as in "data_dir: ./data", with plain spaces and no tabs, and put a value with odd characters in quotes`
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return pairs, nil
		case err != nil:
			cause, _, _ := strings.Cut(err.Error(), " '") // an unknown anchor is a value that begins with *
			return nil, fmt.Errorf("%s; %s", strings.TrimPrefix(cause, "yaml: "), form)
		}
		switch root := document.Content[0]; {
		case root.Kind == yaml.MappingNode:
			pairs = append(pairs, root.Content...)
		case root.Tag != "!!null":
			return nil, fmt.Errorf("line %d: %s", root.Line, form)
		}
	}
}

// settingFor returns nil for a key with no value.
func settingFor(flag *kong.Flag, value *yaml.Node) (any, error) {
	if value.Tag == "!!null" && value.Anchor == "" {
		return nil, nil
	}
	if value.Kind == yaml.ScalarNode {
		return textOf(value)
	}
	texts := make([]string, len(value.Content))
	for i, item := range value.Content {
		var err error
		if texts[i], err = textOf(cmp.Or(item.Alias, item)); err != nil {
			return nil, err
		}
	}
	switch {
	case value.Kind == yaml.MappingNode && flag.IsMap():
		named := make(map[string]any)
		for pair := range slices.Chunk(texts, 2) {
			if named[pair[0]] != nil {
				return nil, fmt.Errorf("has %q twice; keep one", pair[0])
			}
			named[pair[0]] = pair[1]
		}
		return named, nil
	case flag.IsMap():
		return kong.JoinEscaped(texts, flag.Tag.MapSep), nil
	case value.Kind == yaml.SequenceNode && (flag.IsSlice() || flag.Name == "zookeeper"):
		return strings.Join(texts, ","), nil
	}
	return nil, errNotPlain
}

var errNotPlain = errors.New("takes plain text there; if it begins with one of [ { ! &, put it in quotes")

// textOf never asks YAML's idea of a value's type, so a token such as 0123 stays as written.
func textOf(value *yaml.Node) (string, error) {
	takenForMarkup := !strings.HasPrefix(value.Tag, "!!") || value.Anchor != "" && value.Value == ""
	if value.Kind != yaml.ScalarNode || takenForMarkup {
		return "", errNotPlain
	}
	return value.Value, nil
}

// withoutSecrets replaces kong's complaints about these flags, which quote what was given.
func withoutSecrets(err error) error {
	for flag, form := range map[string]string{"--unit-database": "UNIT=URL", "--script-database": "NAME=URL", "--script-secret": "NAME=VALUE"} {
		if strings.HasPrefix(err.Error(), flag+":") {
			return fmt.Errorf(`%s: write %s, with ; between pairs and \; for one in a value`, flag, form)
		}
	}
	return err
}
