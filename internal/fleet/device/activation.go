package device

import (
	"crypto/rand"
	"strings"
	"time"
	"unicode"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// codeLetters spell no word, and look like no digit (RFC 8628 §6.1).
	codeLetters = "BCDFGHJKLMNPQRSTVWXZ"
	codeLength  = 8
)

// A UserCode is what a device shows and a person enters, such as WDJB-MJHT.
type UserCode string

// ParseUserCode ignores letter case, spaces and punctuation.
func ParseUserCode(typed string) (UserCode, error) {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, typed)
	if len(letters) != codeLength || strings.Trim(letters, codeLetters) != "" {
		return "", fleet.Invalidf("a code is eight letters with no vowel or digit, such as WDJB-MJHT; check the device's display")
	}
	return grouped(letters), nil
}

func grouped(letters string) UserCode {
	return UserCode(letters[:codeLength/2] + "-" + letters[codeLength/2:])
}

func newUserCode() UserCode {
	var letters []byte
	for len(letters) < codeLength {
		for _, letter := range []byte(rand.Text()) { // base 32, which has each of ours once
			if strings.IndexByte(codeLetters, letter) >= 0 {
				letters = append(letters, letter)
			}
		}
	}
	return grouped(string(letters[:codeLength]))
}

// An ActivationState says what a person has decided.
type ActivationState string

const (
	ActivationPending  ActivationState = "pending"
	ActivationApproved ActivationState = "approved"
	ActivationDenied   ActivationState = "denied"
)

// An Activation is a device's request to join, as in RFC 8628.
type Activation struct {
	Code           UserCode        `json:"code"`
	DeviceCodeHash fleet.KeyHash   `json:"device_code_hash"`
	DeviceID       string          `json:"device_id"`
	ExpiresAt      time.Time       `json:"expires_at"`
	State          ActivationState `json:"state"`

	// Set by the approval. The generation tells this unit from a later one with its id.
	Device          fleet.DeviceNumber `json:"device,omitempty"`
	TokenGeneration uint32             `json:"token_generation,omitempty"`
}

// NewActivation returns a request, and the secret with which its device polls.
func NewActivation(deviceID string, expiresAt time.Time) (a Activation, deviceCode string) {
	a = Activation{Code: newUserCode(), DeviceID: deviceID, ExpiresAt: expiresAt.UTC(), State: ActivationPending}
	deviceCode = string(a.Code) + "." + fleet.NewKey()
	a.DeviceCodeHash = fleet.HashKey(deviceCode)
	return a, deviceCode
}

// UserCodeOf returns the code under which a device code's request is kept.
func UserCodeOf(deviceCode string) (UserCode, error) {
	code, _, _ := strings.Cut(deviceCode, ".")
	return ParseUserCode(code)
}
