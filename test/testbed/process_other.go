//go:build !linux

package testbed

import "syscall"

func tiedToParent(syscall.Signal) *syscall.SysProcAttr { return nil }

func dropRoot(*syscall.SysProcAttr, string) error { return nil }
