package console

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const backupPath = "/backup"

func (s *server) backupRoutes() {
	op := operation("GET "+backupPath, http.StatusOK, "Download a backup")
	op.Responses = map[string]*huma.Response{"200": {Description: "The data folder, for kingfleet restore.", Content: map[string]*huma.MediaType{api.BackupType: {}}}}
	register(s, op, s.downloadBackup)
}

func (s *server) downloadBackup(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
	if s.Backup == nil {
		return nil, fleet.Conflictf("this server keeps its state in PostgreSQL; back that up with pg_dump, as docs/operations.md shows")
	}
	// Before the snapshot, which can make a write wait. A full disk must not prevent a backup.
	if err := s.Store.WriteAudit(ctx); err != nil && !errors.Is(err, store.ErrFull) {
		return nil, err
	}
	snapshot, err := s.Backup()
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(answer huma.Context) {
		defer snapshot.Close()
		answer.SetHeader("Content-Type", api.BackupType)
		if err := snapshot.Archive(answer.BodyWriter()); err != nil {
			s.Log.Error("a backup failed", "user", actor(ctx).Name, "error", err)
			panic(http.ErrAbortHandler) // or the client would take a part for the whole
		}
		s.Log.Info("a backup was taken", "user", actor(ctx).Name)
	}}, nil
}

// A Snapshot is a data folder at one moment.
type Snapshot interface {
	Archive(w io.Writer) error
	Close()
}
