// Package e2e tests the kingfleet program from outside, as real processes on
// real sockets. It has only tests, which share the harness in the files named
// harness_*_test.go.
package e2e
