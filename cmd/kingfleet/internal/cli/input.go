package cli

import (
	"fmt"
	"io"
	"os"
)

// ReadFileOrStdin reads standard input for the path "-". Its errors name the path.
func ReadFileOrStdin[T any](path string, read func(io.Reader) (T, error)) (content T, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return content, err
		}
		defer file.Close()
	}
	if content, err = read(file); err != nil {
		return content, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}
