package commands

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
)

// EncodeParams turns KEY=VALUE pairs into a command's parameters.
func EncodeParams(command string, pairs []string) (json.RawMessage, error) {
	params := make(map[string]any, len(pairs))
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, cli.Usagef("--param is %q; write KEY=VALUE, such as target_c=27", pair)
		}
		key, value = InCelsius(command, key, value)
		if _, repeated := params[key]; repeated {
			return nil, cli.Usagef("--param %s is given twice; keep one", key)
		}
		if json.Valid([]byte(value)) {
			params[key] = json.RawMessage(value)
		} else {
			params[key] = value
		}
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(params)
	return encoded.Bytes(), err
}
