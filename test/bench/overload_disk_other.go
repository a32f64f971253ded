//go:build !linux

package main

import (
	"context"
	"errors"
)

func (*trial) fullDisk(context.Context) (string, error) {
	return "", errors.New("a small disk needs Linux")
}
