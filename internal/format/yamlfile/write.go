package yamlfile

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Write writes a value so that Decode takes its records back unchanged.
func Write(w io.Writer, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	tokens := json.NewDecoder(bytes.NewReader(encoded))
	tokens.UseNumber()
	root, err := nextNode(tokens)
	if err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return err
	}
	return encoder.Close()
}

// nextNode turns the next JSON value into YAML, with its keys in their order.
func nextNode(tokens *json.Decoder) (*yaml.Node, error) {
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token := token.(type) {
	case string:
		node.SetString(token)
		if strings.Contains(token, "\n") && strings.TrimLeft(token, " \t\n") != token {
			node.Style = yaml.DoubleQuotedStyle // a block that begins with white space does not always read back
		}
	case json.Number:
		node.Value = token.String()
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for tokens.More() {
			child, err := nextNode(tokens)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = tokens.Token()
	default:
		err = node.Encode(token)
	}
	return node, err
}
