package people

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/text/unicode/norm"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

const (
	// Each hash takes 19 MiB and a core, which commands need more.
	maxHashing       = 2
	maxWaitingToHash = 64

	saltBytes = 16
	keyBytes  = 32

	// hashFormat is the PHC string format, so that the cost can rise without a migration.
	hashFormat = "$argon2id$v=19$m=%d,t=%d,p=%d$%s"
)

type cost struct {
	memoryKiB, passes uint32
	lanes             uint8
}

var (
	currentCost = cost{memoryKiB: 19 << 10, passes: 2, lanes: 1}
	hashBase64  = base64.RawStdEncoding

	// decoyHash matches no password, and takes as long as any other to say so.
	decoyHash = encodeHash(currentCost, make([]byte, saltBytes), make([]byte, keyBytes))
)

// A hasher runs argon2id, a few passwords at a time.
type hasher struct{ admitted, running *semaphore.Weighted }

func newHasher() *hasher {
	return &hasher{semaphore.NewWeighted(maxHashing + maxWaitingToHash), semaphore.NewWeighted(maxHashing)}
}

// hash checks a new password, and returns what to keep of it.
func (h *hasher) hash(ctx context.Context, password string) (string, error) {
	if err := access.ValidatePassword(password); err != nil {
		return "", err
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // never fails
	key, err := h.derive(ctx, currentCost, salt, password)
	return encodeHash(currentCost, salt, key), err
}

// verify reports whether password is the one in hash. An empty hash matches none.
func (h *hasher) verify(ctx context.Context, hash, password string) (bool, error) {
	c, salt, want, err := decodeHash(cmp.Or(hash, decoyHash))
	if err != nil {
		return false, fmt.Errorf("damaged password hash: %w", err)
	}
	key, err := h.derive(ctx, c, salt, password)
	return subtle.ConstantTimeCompare(key, want) == 1, err
}

func (h *hasher) derive(ctx context.Context, c cost, salt []byte, password string) ([]byte, error) {
	if !h.admitted.TryAcquire(1) {
		return nil, fleet.OverLimitf("too many people are signing in at once; try again in a few seconds")
	}
	defer h.admitted.Release(1)
	if err := h.running.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer h.running.Release(1)
	// Keyboards differ in how they spell an accented letter.
	return argon2.IDKey(norm.NFKC.Bytes([]byte(password)), salt, c.passes, c.memoryKiB, c.lanes, keyBytes), nil
}

func encodeHash(c cost, salt, key []byte) string {
	return fmt.Sprintf(hashFormat, c.memoryKiB, c.passes, c.lanes, hashBase64.EncodeToString(salt)+"$"+hashBase64.EncodeToString(key))
}

func decodeHash(hash string) (c cost, salt, key []byte, err error) {
	var rest string
	_, formatErr := fmt.Sscanf(hash, hashFormat, &c.memoryKiB, &c.passes, &c.lanes, &rest)
	encodedSalt, encodedKey, _ := strings.Cut(rest, "$")
	salt, saltErr := hashBase64.DecodeString(encodedSalt)
	key, keyErr := hashBase64.DecodeString(encodedKey)
	return c, salt, key, errors.Join(formatErr, saltErr, keyErr)
}
