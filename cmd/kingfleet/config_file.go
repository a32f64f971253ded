package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"
)

// A configFile is the path of a YAML file whose keys are the flags of its command.
type configFile string

// BeforeResolve lets the file fill the flags that neither the command line nor the environment sets.
func (configFile) BeforeResolve(ctx *kong.Context) error {
	flags := ctx.Flags()
	own := flags[slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == "config" })]
	path := string(ctx.FlagValue(own).(configFile))
	if path == "" {
		return nil
	}
	settings, err := readSettings(path, flags)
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

// readSettings returns each value as text in the form that its flag takes. YAML's
// own idea of a value's type is never asked, so a token such as 0123 stays as written.
func readSettings(path string, flags []*kong.Flag) (map[string]any, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var written map[string]yaml.Node
	if err := yaml.Unmarshal(content, &written); err != nil {
		return nil, fmt.Errorf(`write one setting a line, as in "data_dir: ./data": %w`, err)
	}
	settings := make(map[string]any)
	for key, value := range written {
		name := strings.ToLower(strings.NewReplacer("_", "-", " ", "-").Replace(key))
		i := slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == name && len(f.Envs) > 0 })
		switch {
		case i < 0 || name == "config":
			return nil, fmt.Errorf("line %d: there is no setting %q; the settings are the flags of serve", value.Line, key)
		case settings[name] != nil:
			return nil, fmt.Errorf("line %d: %s is set twice; keep one", value.Line, name)
		case value.Tag != "!!null":
			settings[name] = flagText(&value, flags[i])
		}
	}
	return settings, nil
}

func flagText(value *yaml.Node, flag *kong.Flag) string {
	var items []string
	switch value.Kind {
	case yaml.AliasNode:
		return flagText(value.Alias, flag)
	case yaml.SequenceNode:
		for _, item := range value.Content {
			items = append(items, item.Value)
		}
		return kong.JoinEscaped(items, ',')
	case yaml.MappingNode:
		for pair := range slices.Chunk(value.Content, 2) {
			items = append(items, pair[0].Value+"="+pair[1].Value)
		}
		return kong.JoinEscaped(items, flag.Tag.MapSep)
	}
	return value.Value
}
