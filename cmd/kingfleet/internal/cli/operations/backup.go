package operations

import (
	"context"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/service/backup"
)

type BackupCommand struct {
	File string `arg:"" help:"The file to write, such as kingfleet.tar.gz."`
	cli.Connection
}

func (c *BackupCommand) Run(ctx context.Context) error {
	download, err := c.Client().Download(ctx, "/backup")
	if err != nil {
		return err
	}
	defer download.Close()
	manifest, err := backup.Save(c.File, download)
	if err != nil {
		return err
	}
	return c.Print(manifest, func(t *cli.Table) {
		t.Row("Backup", c.File)
		t.Row("Taken", manifest.TakenAt)
		t.Row("Files", manifest.Files)
	})
}
