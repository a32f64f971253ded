package fleet

import (
	"strings"
	"testing"
)

func TestHashMatchesOnlyItsOwnKey(t *testing.T) {
	key := NewKey()
	text, _ := HashKey(key).MarshalText()
	var hash KeyHash
	if err := hash.UnmarshalText(text); err != nil || len(key) != 64 || !hash.Matches(key) {
		t.Fatalf("key %q does not match its stored hash: %v", key, err)
	}
	if hash.Matches(NewKey()) || (KeyHash{}).Matches("") {
		t.Error("another key matched")
	}
	if hash.UnmarshalText(append(text, "00"...)) == nil {
		t.Error("a hash of the wrong length was read")
	}
}

func TestRefusalOfAKeyNeverQuotesIt(t *testing.T) {
	for _, key := range []string{"hunter2\n", "hunter2\xff", strings.Repeat("hunter2", 40)} {
		if err := ValidateKey(key); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
