package state

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

const (
	// A save of a busy fleet writes every page, so a larger fleet is saved less often: 2,500,000 devices every four minutes.
	leastSaveInterval   = 10 * time.Second
	saveIntervalPerPage = 100 * time.Millisecond
	lastSaveTime        = time.Second

	writeBytes   = 1 << 20
	pagesPerRead = 16
)

// A saver knows what this node has stored.
type saver struct {
	mu         sync.Mutex
	generation int64
	versions   map[int]uint64 // by page
}

func (s *Service) keepSaved(ctx context.Context, housekeeper func() (fleet.Lease, bool)) {
	failures := background.LogFailures(s.log, "cannot save devices' state; still trying")
	for background.Sleep(ctx, max(leastSaveInterval, time.Duration(len(s.registry.Reported.Versions()))*saveIntervalPerPage), nil) {
		if _, ok := housekeeper(); ok {
			failures.Note(ctx, s.Save(ctx))
		}
	}
	// A save that is cut short costs nothing but a longer read at the next start.
	_, saves := housekeeper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTime)
	defer cancel()
	if s.writeSighting(ctx) == nil && saves {
		_ = s.Save(ctx)
	}
}

// Save stores the pages that have changed, and then a checkpoint. Any node may call it at any time.
func (s *Service) Save(ctx context.Context) error {
	w := &s.saver
	w.mu.Lock()
	defer w.mu.Unlock()
	began := time.Now()
	stored, err := s.store.StateCheckpoint(ctx)
	if err = errors.Join(err, s.readSightings(ctx)); err != nil {
		return err
	}
	if w.generation <= 0 || w.generation < stored.Generation {
		w.generation, w.versions = max(stored.Generation+1, began.UnixMicro()), make(map[int]uint64)
	}
	checkpoint := s.checkpoint(w.generation) // before the pages, which then have all that it claims
	if err := s.savePages(ctx); err != nil {
		return err
	}
	if !reflect.DeepEqual(checkpoint, stored) {
		if err := s.store.SaveStateCheckpoint(ctx, checkpoint); err != nil {
			return err
		}
	}
	return s.store.Purge(ctx, store.Sightings.Expired(began.Add(-sightingLifetime)))
}

func (s *Service) checkpoint(generation int64) store.StateCheckpoint {
	c := store.StateCheckpoint{Generation: generation, Units: make(map[fleet.ScaleUnit]store.StateProgress), Traced: s.traced.Load()}
	for unit := range fleet.ScaleUnit(s.registry.ScaleUnits()) {
		c.Units[unit] = s.follower(unit).progress()
	}
	return c
}

func (s *Service) savePages(ctx context.Context) error {
	w, versions := &s.saver, s.registry.Reported.Versions()
	for next := 0; next < len(versions); {
		var batch []store.StatePage
		for size := 0; next < len(versions) && size < writeBytes; next++ {
			if versions[next] == w.versions[next] {
				continue
			}
			data, err := s.registry.Reported.EncodePage(next)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			batch, size = append(batch, store.StatePage{Page: int64(next), Generation: w.generation, Data: data}), size+len(data)
		}
		if len(batch) == 0 {
			break
		}
		if err := s.store.SaveStatePages(ctx, batch); err != nil {
			return err
		}
		for _, page := range batch {
			w.versions[int(page.Page)] = versions[page.Page]
		}
	}
	return nil
}

// restore merges the pages of every generation. They are read after the checkpoint, and so have all that it claims.
func (s *Service) restore(ctx context.Context) error {
	checkpoint, err := s.store.StateCheckpoint(ctx)
	for query, more := (table.Query{Limit: pagesPerRead}), true; more && err == nil; {
		var pages []store.StatePage
		pages, err = store.StatePages.Select(s.store.Reader(ctx), query)
		for _, page := range pages {
			if damage := s.registry.Reported.MergePage(int(page.Page), page.Data, time.Now()); damage != nil {
				s.log.Error("building devices' state again from their readings", "cause", damage)
				checkpoint = store.StateCheckpoint{}
			}
			query.After = table.Key{page.Page, page.Generation}
		}
		more = len(pages) == pagesPerRead
	}
	for unit := range fleet.ScaleUnit(s.registry.ScaleUnits()) {
		progress, saved := checkpoint.Units[unit]
		if !saved {
			progress.Unread = time.Now().Add(-firstLook).UTC()
		}
		s.follower(unit).resume(progress)
	}
	s.traced.Store(checkpoint.Traced)
	return err
}
