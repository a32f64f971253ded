package bolt

import (
	"context"
	"encoding/json"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

var tokensBucket = []byte("tokens") // name: token

func (s *Store) SaveToken(_ context.Context, token fleet.Token) error {
	return s.write(func(tx *commandTx) error {
		return putJSON(tx.Bucket(tokensBucket), []byte(token.Name), token)
	})
}

func (s *Store) Tokens(context.Context) ([]fleet.Token, error) {
	return read(s, func(tx *commandTx) (tokens []fleet.Token, err error) {
		for _, encoded := range ascending(tx.Bucket(tokensBucket), nil) {
			var token fleet.Token
			if err := json.Unmarshal(encoded, &token); err != nil {
				return nil, err
			}
			tokens = append(tokens, token)
		}
		return tokens, nil
	})
}
