package yamlfile

import (
	"encoding"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

var (
	anyJSON    = reflect.TypeFor[json.RawMessage]()
	targetType = reflect.TypeFor[fleet.Target]()
	fromText   = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// convert turns a node into the JSON value that a Go type takes. The type, not
// YAML, says what a scalar is, so that an id such as 000123 stays as written.
func convert(node *yaml.Node, t reflect.Type, name string) (any, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	isText := reflect.PointerTo(t).Implements(fromText)
	switch {
	case t == anyJSON && node.Kind == yaml.ScalarNode:
		return freeScalar(node), nil
	case t == anyJSON && node.Kind == yaml.SequenceNode:
		return convertList(node.Content, t, name)
	case t == anyJSON:
		return convertMapping(node, t, name)
	case t.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		return convertList(node.Content, t.Elem(), name)
	case t.Kind() == reflect.Slice:
		return nil, faultAt(node, "%s is a list; write it as [one, two]", name)
	case !isText && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map):
		return convertMapping(node, t, name)
	case node.Kind != yaml.ScalarNode:
		return nil, faultAt(node, "%s is a single value; quote it if it begins with a bracket or holds a colon", name)
	case isText:
		if err := reflect.New(t).Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(node.Value)); err != nil {
			return nil, faultAt(node, "%s: %v", name, err)
		}
		return node.Value, nil
	}
	return convertScalar(node, t.Kind(), name)
}

func convertScalar(node *yaml.Node, kind reflect.Kind, name string) (any, error) {
	text := strings.ToLower(strings.TrimSpace(node.Value))
	switch kind {
	case reflect.String:
		return node.Value, nil
	case reflect.Bool:
		if yes := slices.Contains([]string{"true", "yes", "on"}, text); yes || slices.Contains([]string{"false", "no", "off"}, text) {
			return yes, nil
		}
		return nil, faultAt(node, "%s is %.40q; write true or false", name, node.Value)
	}
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return nil, faultAt(node, "%s is %.40q; give a plain number, such as 3", name, node.Value)
	case kind != reflect.Float64 && number != math.Trunc(number):
		return nil, faultAt(node, "%s is %.40q; give a whole number", name, node.Value)
	}
	return number, nil
}

// freeScalar reads a value in params or a body. Only what JSON would call a number is one.
func freeScalar(node *yaml.Node) any {
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return nil
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true")
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		return json.Number(node.Value)
	}
	return node.Value
}

func convertList(nodes []*yaml.Node, item reflect.Type, name string) (_ []any, err error) {
	values := make([]any, len(nodes))
	for i, node := range nodes {
		if values[i], err = convert(node, item, name); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func convertMapping(node *yaml.Node, t reflect.Type, name string) (_ map[string]any, err error) {
	if node.Kind != yaml.MappingNode {
		return nil, faultAt(node, `%s is a set of fields; write one a line, as in "name: value"`, name)
	}
	values, inherited := map[string]any{}, map[string]any{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.ShortTag() == "!!merge" {
			merged, err := convert(value, t, name)
			if err != nil {
				return nil, err
			}
			var ok bool
			if inherited, ok = merged.(map[string]any); !ok {
				return nil, faultAt(value, "<< takes one set of fields")
			}
			continue
		}
		field, fieldType, err := fieldOf(t, key, name)
		switch _, repeated := values[field]; {
		case err != nil:
			return nil, err
		case repeated:
			return nil, faultAt(key, "%s is given twice; keep one", field)
		case isNull(value) && t == targetType: // left out, it would widen the audience
			return nil, faultAt(key, "target's %s is empty; give its name, or remove the line", field)
		case isNull(value):
			values[field] = nil
		default:
			if values[field], err = convert(value, fieldType, field); err != nil {
				return nil, err
			}
		}
	}
	maps.Copy(inherited, values)
	if t != anyJSON {
		maps.DeleteFunc(inherited, func(_ string, value any) bool { return value == nil })
	}
	return inherited, nil
}

// fieldOf returns the JSON name and the type of what a key of t holds.
func fieldOf(t reflect.Type, key *yaml.Node, owner string) (string, reflect.Type, error) {
	switch {
	case t == anyJSON:
		return key.Value, t, nil
	case t.Kind() == reflect.Map:
		return key.Value, t.Elem(), nil
	}
	var known []string
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if fieldName(name) == fieldName(key.Value) {
			return name, field.Type, nil
		}
		known = append(known, name)
	}
	return "", nil, faultAt(key, "%s has no field %.40q; its fields are %s", owner, key.Value, strings.Join(known, ", "))
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fieldName makes alert_after, Alert After and alertAfter one name.
func fieldName(key string) string { return strings.ToLower(separators.Replace(key)) }

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
