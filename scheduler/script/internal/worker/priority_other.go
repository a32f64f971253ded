//go:build !linux

package worker

func standBack() {}
