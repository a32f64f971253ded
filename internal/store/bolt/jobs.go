package bolt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

var (
	jobsBucket        = []byte("jobs")         // id: job; its sequence counts revisions
	jobNamesBucket    = []byte("job_names")    // group, 0, name: id
	jobVersionsBucket = []byte("job_versions") // id, version: version
	jobChangesBucket  = []byte("job_changes")  // revision: id
	jobValuesBucket   = []byte("job_values")   // id, 0, key: value
)

// pairKey sorts by first and then by second. Neither holds a zero byte.
func pairKey(first, second string) []byte { return []byte(first + "\x00" + second) }

func (s *Store) SaveJob(ctx context.Context, job job.Job) error {
	if err := s.saveJob(ctx, job); err != nil || !job.Deleted {
		return err
	}
	// The job is gone already. What it leaves may be large, and goes in short transactions.
	return s.writeWhileMore(store.Unaudited(context.WithoutCancel(ctx)), func(tx *commandTx) (bool, error) {
		return deleteSome([]byte(job.ID), tx.Bucket(jobVersionsBucket), tx.Bucket(jobValuesBucket))
	})
}

func (s *Store) saveJob(ctx context.Context, j job.Job) error {
	return s.write(ctx, func(tx *commandTx) (err error) {
		id, names, changes := []byte(j.ID), tx.Bucket(jobNamesBucket), tx.Bucket(jobChangesBucket)
		var old job.Job
		if _, err := getJSON(tx.Bucket(jobsBucket), id, &old); err != nil {
			return err
		}
		if old.Revision != j.Revision {
			return store.ErrStale
		}
		if err := errors.Join(names.Delete(pairKey(old.Group, old.Name)), changes.Delete(key64(old.Revision))); err != nil {
			return err
		}
		switch {
		case j.Deleted:
		case names.Get(pairKey(j.Group, j.Name)) != nil:
			err = job.JobNameTaken(j.JobSpec)
		default:
			err = errors.Join(
				names.Put(pairKey(j.Group, j.Name), id),
				putJSON(tx.Bucket(jobVersionsBucket), slices.Concat(id, key64(j.Version)), j.JobVersion),
			)
		}
		if err != nil {
			return err
		}
		if j.Revision, err = tx.nextJobRevision(); err != nil {
			return err
		}
		head, _ := tx.jobHead(j.ID)
		head.Revision = j.Revision
		return errors.Join(changes.Put(key64(j.Revision), id), putJSON(tx.Bucket(jobsBucket), id, j), tx.putJobHead(j.ID, head))
	})
}

func (s *Store) Job(_ context.Context, id string) (store.StoredJob, error) {
	return read(s, func(tx *commandTx) (store.StoredJob, error) { return tx.storedJob(id) })
}

func (tx *commandTx) storedJob(id string) (j store.StoredJob, err error) {
	found, err := getJSON(tx.Bucket(jobsBucket), []byte(id), &j.Job)
	if err != nil {
		return j, err
	}
	if !found || j.Deleted {
		return store.StoredJob{}, job.NoSuchJob(id)
	}
	head, _ := tx.jobHead(id)
	j.Through = head.Through
	last, found, err := tx.linkedRun(head.lastRun)
	if found {
		last.Log, last.Result, last.Commands = "", nil, nil
		j.LastRun = &last.Run
	}
	return j, err
}

func (s *Store) ListJobs(_ context.Context, q store.JobQuery) ([]store.StoredJob, error) {
	return read(s, func(tx *commandTx) (page []store.StoredJob, err error) {
		var prefix []byte
		if q.Group != nil {
			prefix = pairKey(*q.Group, "")
		}
		start := max(string(prefix), string(pairKey(q.AfterGroup, q.AfterName))+"\x00")
		c := tx.Bucket(jobNamesBucket).Cursor()
		for key, id := c.Seek([]byte(start)); key != nil && bytes.HasPrefix(key, prefix) && len(page) < q.Limit; key, id = c.Next() {
			job, err := tx.storedJob(string(id))
			if err != nil {
				return nil, err
			}
			page = append(page, job)
		}
		return page, nil
	})
}

func (s *Store) JobGroups(context.Context) ([]store.JobGroup, error) {
	return read(s, func(tx *commandTx) (groups []store.JobGroup, err error) {
		for key := range ascending(tx.Bucket(jobNamesBucket), nil) {
			name, _, _ := bytes.Cut(key, []byte{0})
			if len(groups) == 0 || groups[len(groups)-1].Name != string(name) {
				groups = append(groups, store.JobGroup{Name: string(name)})
			}
			groups[len(groups)-1].Jobs++
		}
		return groups, nil
	})
}

func (s *Store) JobIDs(context.Context) ([]string, error) {
	return read(s, func(tx *commandTx) (ids []string, err error) {
		for _, id := range ascending(tx.Bucket(jobNamesBucket), nil) {
			ids = append(ids, string(id))
		}
		return ids, nil
	})
}

func (s *Store) JobVersions(_ context.Context, id string, before, limit int) ([]job.JobVersion, error) {
	return read(s, func(tx *commandTx) (page []job.JobVersion, err error) {
		if _, err := tx.storedJob(id); err != nil {
			return nil, err
		}
		b := tx.Bucket(jobVersionsBucket)
		for number := range descending(b, []byte(id), uint64(before)) {
			if len(page) == limit {
				break
			}
			var version job.JobVersion
			if _, err := getJSON(b, slices.Concat([]byte(id), key64(number)), &version); err != nil {
				return nil, err
			}
			page = append(page, version)
		}
		return page, nil
	})
}

func (s *Store) JobValue(_ context.Context, job, key string) (json.RawMessage, error) {
	return read(s, func(tx *commandTx) (json.RawMessage, error) {
		return bytes.Clone(tx.Bucket(jobValuesBucket).Get(pairKey(job, key))), nil
	})
}

func (s *Store) SaveJobValue(ctx context.Context, lease fleet.Lease, job, key string, value json.RawMessage) error {
	return s.write(ctx, func(tx *commandTx) error {
		if err := tx.CheckLeases([]fleet.Lease{lease}); err != nil {
			return err
		}
		_, err := tx.storedJob(job)
		switch {
		case errors.Is(err, fleet.ErrNotFound):
			return nil
		case err != nil:
			return err
		case value == nil:
			return tx.Bucket(jobValuesBucket).Delete(pairKey(job, key))
		}
		return tx.Bucket(jobValuesBucket).Put(pairKey(job, key), value)
	})
}

// deleteSome removes one transaction's worth of the keys that begin with prefix.
func deleteSome(prefix []byte, buckets ...*bbolt.Bucket) (more bool, err error) {
	room := pruneBytes
	for _, b := range buckets {
		c := b.Cursor()
		for key, value := c.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, value = c.Seek(prefix) {
			room -= max(len(value), pruneBytes/pruneBatch)
			if err := c.Delete(); err != nil || room <= 0 {
				return true, err
			}
		}
	}
	return false, nil
}
