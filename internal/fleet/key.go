package fleet

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
)

const MaxKeyLength = 256

// NewKey returns 256 random bits. They are hexadecimal so that no shell or
// spreadsheet takes a key for a flag or a formula.
func NewKey() string {
	var bits [32]byte
	_, _ = rand.Read(bits[:]) // never fails
	return hex.EncodeToString(bits[:])
}

// ValidateKey checks a key that a device already has from its factory.
func ValidateKey(key string) error {
	switch {
	case len(key) > MaxKeyLength:
		return Invalidf("key has %d bytes; the most is %d", len(key), MaxKeyLength)
	case strings.ContainsFunc(key, unicode.IsControl): // ValidateText would quote the secret
		return Invalidf("key has a line break or control character; remove it")
	}
	return ValidateText("key", key, MaxKeyLength)
}

// A KeyHash is all that is kept of a device key or an API token. The zero value matches no key.
type KeyHash [sha256.Size]byte

// HashKey needs no salt or stretching, as keys are random rather than chosen.
func HashKey(key string) KeyHash { return sha256.Sum256([]byte(key)) }

// Matches compares in constant time.
func (h KeyHash) Matches(key string) bool {
	given := HashKey(key)
	return subtle.ConstantTimeCompare(h[:], given[:]) == 1
}

func (h KeyHash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

func (h *KeyHash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("key hash has %d digits, not %d", len(text), hex.EncodedLen(len(h)))
	}
	_, err := hex.Decode(h[:], text)
	return err
}
