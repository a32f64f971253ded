package bolt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/store"
)

var (
	usersBucket           = []byte("users")            // name: user
	credentialsBucket     = []byte("credentials")      // id: credential
	credentialIndexBucket = []byte("credential_index") // one of the prefixes below, id: id

	allTokensPrefix = []byte("t")
	expiryPrefix    = []byte("e") // then the time
)

func holderPrefix(user string) []byte { return []byte("u" + user + "\x00") }

func credentialIndexKeys(c access.Credential) [][]byte {
	keys := [][]byte{append(holderPrefix(c.User), c.ID...)}
	if c.Kind == access.Token {
		keys = append(keys, slices.Concat(allTokensPrefix, []byte(c.ID)))
	}
	if !c.ExpiresAt.IsZero() {
		keys = append(keys, slices.Concat(expiryPrefix, timeKey(c.ExpiresAt), []byte(c.ID)))
	}
	return keys
}

func (s *Store) ChangePeople(ctx context.Context, change store.PeopleChange) error {
	return s.write(ctx, func(tx *commandTx) (err error) {
		if change.User != nil {
			err = tx.saveUser(*change.User, change.Delete)
		}
		for _, id := range change.Revoke {
			err = errors.Join(err, tx.revoke(id))
		}
		for _, c := range change.Issue {
			err = errors.Join(err, putJSON(tx.Bucket(credentialsBucket), []byte(c.ID), c))
			for _, key := range credentialIndexKeys(c) {
				err = errors.Join(err, tx.Bucket(credentialIndexBucket).Put(key, []byte(c.ID)))
			}
		}
		return err
	})
}

func (tx *commandTx) saveUser(user access.User, remove bool) error {
	users, key := tx.Bucket(usersBucket), []byte(user.Name)
	var stored access.User
	switch _, err := getJSON(users, key, &stored); {
	case err != nil:
		return err
	case !user.Follows(stored):
		return store.ErrStale
	case remove:
		return users.Delete(key)
	}
	return putJSON(users, key, user)
}

func (tx *commandTx) revoke(id string) error {
	c, err := tx.credential(id)
	if errors.Is(err, fleet.ErrNotFound) {
		return store.ErrStale
	}
	for _, key := range credentialIndexKeys(c) {
		err = errors.Join(err, tx.Bucket(credentialIndexBucket).Delete(key))
	}
	return errors.Join(err, tx.Bucket(credentialsBucket).Delete([]byte(id)))
}

func (s *Store) User(_ context.Context, name string) (access.User, error) {
	return read(s, func(tx *commandTx) (user access.User, err error) {
		found, err := getJSON(tx.Bucket(usersBucket), []byte(name), &user)
		if !found {
			return user, access.NoSuchUser(name)
		}
		return user, err
	})
}

func (s *Store) ListUsers(_ context.Context, after string, limit int) ([]access.User, error) {
	return read(s, func(tx *commandTx) (users []access.User, err error) {
		c := tx.Bucket(usersBucket).Cursor()
		for key, encoded := c.Seek([]byte(after + "\x00")); key != nil && len(users) < limit; key, encoded = c.Next() {
			var user access.User
			if err := json.Unmarshal(encoded, &user); err != nil {
				return nil, err
			}
			users = append(users, user)
		}
		return users, nil
	})
}

func (s *Store) Credential(_ context.Context, id string) (access.Credential, error) {
	return read(s, func(tx *commandTx) (access.Credential, error) { return tx.credential(id) })
}

func (tx *commandTx) credential(id string) (c access.Credential, err error) {
	found, err := getJSON(tx.Bucket(credentialsBucket), []byte(id), &c)
	if !found {
		return c, access.NoSuchToken(id)
	}
	return c, err
}

func (s *Store) CredentialsOf(_ context.Context, user string) ([]access.Credential, error) {
	return s.credentialsUnder(holderPrefix(user))
}

func (s *Store) Tokens(context.Context) ([]access.Credential, error) {
	return s.credentialsUnder(allTokensPrefix)
}

func (s *Store) credentialsUnder(prefix []byte) ([]access.Credential, error) {
	return read(s, func(tx *commandTx) (all []access.Credential, err error) {
		for _, id := range ascending(tx.Bucket(credentialIndexBucket), prefix) {
			c, err := tx.credential(string(id))
			if err != nil {
				return nil, err
			}
			all = append(all, c)
		}
		return all, nil
	})
}

func (s *Store) PruneCredentials(ctx context.Context, now time.Time) error {
	bound := slices.Concat(expiryPrefix, timeKey(now))
	expired := func(tx *commandTx) (ids []string, _ error) {
		for key, id := range ascending(tx.Bucket(credentialIndexBucket), expiryPrefix) {
			if len(ids) == pruneBatch || bytes.Compare(key, bound) > 0 {
				break
			}
			ids = append(ids, string(id))
		}
		return ids, nil
	}
	if ids, err := read(s, expired); len(ids) == 0 {
		return err
	}
	return s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) {
		ids, err := expired(tx)
		for _, id := range ids {
			err = errors.Join(err, tx.revoke(id))
		}
		return len(ids) == pruneBatch, err
	})
}
