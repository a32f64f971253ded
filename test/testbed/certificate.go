package testbed

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"testing"
	"time"
)

// Certificate puts a new self-signed P-256 certificate for 127.0.0.1 and its key in one file, and returns what trusts it.
func Certificate(t testing.TB, path string) *tls.Config {
	t.Helper()
	trust, err := WriteCertificate(path)
	must(t, err)
	return trust
}

// WriteCertificate is [Certificate] for a program.
func WriteCertificate(path string) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	return WriteCertificateOf(key, path)
}

// WriteCertificateOf is [WriteCertificate] with a given key.
func WriteCertificateOf(key crypto.Signer, path string) (*tls.Config, error) {
	loopback := net.IPv4(127, 0, 0, 1)
	template := &x509.Certificate{IPAddresses: []net.IP{loopback}, NotAfter: time.Now().Add(24 * time.Hour)}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	content := append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)

	trust := &tls.Config{ServerName: loopback.String(), RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(content)
	return trust, errors.Join(certificateErr, keyErr, os.WriteFile(path, content, 0o600))
}
