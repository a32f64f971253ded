package main

import (
	"crypto/tls"
	"path/filepath"

	"github.com/kingfleet/kingfleet/test/testbed"
)

// A certificate is a file for a server, which holds its key too, and trust for its clients.
type certificate struct {
	file  string
	trust *tls.Config
}

func newCertificate(dir string) (*certificate, error) {
	file := filepath.Join(dir, "certificate.pem")
	trust, err := testbed.WriteCertificate(file)
	if err != nil {
		return nil, err
	}
	trust.CurvePreferences = []tls.CurveID{tls.X25519} // one key exchange, which both servers have, so that they do the same work
	return &certificate{file, trust}, nil
}
