package commands

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

const maxIdempotencyKeyLength = 255

// OwnKey keeps one person's idempotency key from finding what another, a job or an event sent.
func OwnKey(by access.Actor, key string) string {
	if by.Kind != access.ByPerson || key == "" {
		return key
	}
	return "person/" + by.ID + "/" + key
}

// ValidateKey checks an idempotency key.
func ValidateKey(key string) error {
	if key != fleet.Printable(key, maxIdempotencyKeyLength) {
		return fleet.Invalidf("the idempotency key must be text of at most %d characters, such as a UUID", maxIdempotencyKeyLength)
	}
	return nil
}

// Fingerprint tells a repeat of a request from another request with the same key.
func Fingerprint(request any) string {
	encoded, _ := json.Marshal(request) // what cannot be encoded is refused as invalid
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
