//go:build !race

package worker

const addressesPerByte = 1
