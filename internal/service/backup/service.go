// Package backup copies a single machine's data folder into one file, and brings it back.
// The file is a tar.gz: a manifest, and then every file of the folder. It also owns the
// hold: what a restored server, on either store, keeps back until someone releases it.
package backup

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/service/commands"
	"github.com/kingfleet/kingfleet/internal/store"
)

var (
	MayTake     = access.Administrators
	MayReadHold = access.Viewers
	// MayReleaseHold takes that right because it resumes all jobs.
	MayReleaseHold = access.Rule{Staff: access.Operator, Right: access.SendEmergencies}
)

// A Service is safe for concurrent use.
type Service struct {
	store    *store.Store
	commands *commands.Service
	snapshot func() (*Snapshot, error)
	log      *slog.Logger
}

// New returns a Service. snapshot is nil where the state is in PostgreSQL.
func New(store *store.Store, commands *commands.Service, snapshot func() (*Snapshot, error), log *slog.Logger) *Service {
	return &Service{store: store, commands: commands, snapshot: snapshot, log: log}
}

// Take pins the data folder, and returns what writes its backup. That must be called, and only once.
func (s *Service) Take(ctx context.Context, by access.Caller) (write func(io.Writer) error, err error) {
	if err := MayTake.Check(by); err != nil {
		return nil, err
	}
	if s.snapshot == nil {
		return nil, fleet.Conflictf("this server keeps its state in PostgreSQL; back that up with pg_dump, as docs/operations.md shows")
	}
	// Before the snapshot, which can make a write wait. A full disk must not prevent a backup.
	if err := s.store.WriteAudit(ctx); err != nil && !errors.Is(err, store.ErrFull) {
		return nil, err
	}
	snapshot, err := s.snapshot()
	return func(w io.Writer) error {
		defer snapshot.Close()
		if err := snapshot.Archive(w); err != nil {
			s.log.Error("a backup failed", "user", by.Actor().Name, "error", err)
			return err
		}
		s.log.Info("a backup was taken", "user", by.Actor().Name)
		return nil
	}, err
}

// Remind tells the operator at each start, for as long as anything is on hold.
func (s *Service) Remind(ctx context.Context) error {
	if hold, err := readHold(ctx, s.store); err == nil && !hold.Empty() {
		s.log.Warn("this server was restored from a backup; see kingfleet hold show, cancel what should not go on, then run kingfleet hold release --all",
			"commands", hold.Commands, "events", len(hold.Events), "jobs", hold.Jobs)
	}
	return nil
}
