package devices

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/format/devicefile"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

const changesShown = 20

// importFlags are for the commands that send a file of devices.
type importFlags struct {
	DryRun        bool     `help:"Check the file and report the changes, but make none."`
	Encoding      string   `placeholder:"NAME" help:"The file's encoding, such as windows-1252, if it is not UTF-8."`
	Column        []string `sep:"none" placeholder:"TITLE=FIELD" help:"Read the column with this title as a field, such as id or exempt; as attributes.NAME; or with -, not at all. Repeat it for more."`
	EndExemptions bool     `help:"Let the file end exemptions. Without this, one that would is refused."`
}

func (f importFlags) read(path string) (api.Import, error) {
	content, err := readImportFile(path)
	return api.Import{Name: path, Content: content, Encoding: f.Encoding, Columns: f.Column, EndExemptions: f.EndExemptions, DryRun: f.DryRun}, err
}

type importCommand struct {
	File    string `arg:"" help:"A CSV, TSV or XLSX file with an id column."`
	KeysOut string `placeholder:"FILE" help:"Add the new devices' keys to this file instead of printing them."`
	UndoOut string `placeholder:"FILE" help:"Write a new import file that gives the changed devices their old values."`
	importFlags
	cli.Connection
}

// Run makes the new devices' keys itself and saves them before it imports, so
// that no failure can leave a device enrolled whose key nobody has.
func (c *importCommand) Run(ctx context.Context) error {
	file, err := c.read(c.File)
	if err != nil {
		return err
	}
	file.DryRun, file.Undo = true, c.UndoOut != "" && !c.DryRun
	plan, err := c.send(ctx, file, "Checking")
	if err != nil {
		return err
	}
	for _, note := range plan.Notes {
		cli.Notef("%s", note)
	}
	if err := c.saveUndo(&plan, os.O_EXCL); err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	if c.DryRun {
		return c.report(plan)
	}

	for i := range plan.Created {
		if device := &plan.Created[i]; !device.KeyGiven {
			device.Key = fleet.NewKey()
		}
	}
	file.DryRun, plan.DryRun, file.Keys = false, false, keysOf(plan)
	if err := c.saveKeys(plan); err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}

	result, err := c.send(ctx, file, "Importing")
	if api.Transient(err) {
		return fmt.Errorf("%w\nThe import may have taken effect. Keep the keys just written, and run it again to be sure", err)
	} else if err != nil {
		return err
	}
	// The server makes a key only for a device that was deleted since the check.
	if err := c.saveKeys(result); err != nil {
		return errors.Join(err, devicefile.WriteKeys(os.Stdout, keysOf(result)))
	}
	if err := c.saveUndo(&result, os.O_TRUNC); err != nil {
		return fmt.Errorf("the import took effect, but: %w", err)
	}
	if len(file.Keys) > 0 && c.KeysOut == "" {
		cli.Notef("%s The keys above are shown only this once.", summarizeImport(result))
		warnOfIgnoredKeys(result)
		return nil
	}
	if len(file.Keys) > 0 {
		cli.Notef("Wrote %s to %s.", cli.Plural(len(file.Keys), "key"), c.KeysOut)
	}
	return c.report(result)
}

// readImportFile holds the file in memory, since it is sent twice and may be a pipe.
func readImportFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > sheet.MaxFileBytes {
		return nil, fmt.Errorf("%s is over 1 GiB; split it", path)
	}
	return io.ReadAll(io.LimitReader(file, sheet.MaxFileBytes+1)) // the server refuses the extra byte
}

func (c *importCommand) send(ctx context.Context, file api.Import, doing string) (api.ImportResult, error) {
	if cli.IsTerminal(os.Stderr) {
		const unknownLength = -1
		bar := progressbar.NewOptions(unknownLength,
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetDescription(doing),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish(),
		)
		defer func() { _ = bar.Finish() }()
		file.Progress = func(done, total int) {
			bar.ChangeMax(total)
			_ = bar.Set(done)
		}
	}
	return c.Client().Import(ctx, file)
}

func keysOf(result api.ImportResult) (keys []devicefile.Key) {
	for _, device := range result.Created {
		if device.Key != "" {
			keys = append(keys, devicefile.Key{ID: device.ID, Key: device.Key})
		}
	}
	return keys
}

func (c *importCommand) saveKeys(result api.ImportResult) error {
	keys := keysOf(result)
	switch {
	case len(keys) == 0:
		return nil
	case c.KeysOut == "" && c.JSON():
		return cli.PrintJSON(result)
	case c.KeysOut == "":
		return devicefile.WriteKeys(os.Stdout, keys)
	}
	file, err := devicefile.OpenKeysFile(c.KeysOut)
	if err != nil {
		return err
	}
	return errors.Join(file.Add(keys), file.Close())
}

// saveUndo writes no file if nothing changes.
func (c *importCommand) saveUndo(result *api.ImportResult, ifPresent int) error {
	if result.Undo == "" {
		return nil
	}
	file, err := os.OpenFile(c.UndoOut, os.O_WRONLY|os.O_CREATE|ifPresent, 0o600)
	if err != nil {
		return fmt.Errorf("%w; give --undo-out a new file", err)
	}
	_, err = file.WriteString(result.Undo)
	result.Undo = ""
	return errors.Join(err, file.Close())
}

func (c *importCommand) report(result api.ImportResult) error {
	warnOfIgnoredKeys(result)
	return c.Print(result, func(t *cli.Table) {
		t.Row(summarizeImport(result))
		describeChanges(t, result.Updated)
	})
}

func summarizeImport(r api.ImportResult) string {
	verb := "Imported"
	if r.DryRun {
		verb = "Dry run; would import"
	}
	return fmt.Sprintf("%s %s: %d new, %d changed, %d unchanged.",
		verb, cli.Plural(len(r.Created)+len(r.Updated)+r.Unchanged, "device"), len(r.Created), len(r.Updated), r.Unchanged)
}

func warnOfIgnoredKeys(result api.ImportResult) {
	if ids := result.KeysIgnored; len(ids) > 0 {
		cli.Notef("An enrolled device keeps its key, so the one given is not valid for %s, such as %s.",
			cli.Plural(len(ids), "device"), strings.Join(ids[:min(len(ids), changesShown)], ", "))
	}
}
