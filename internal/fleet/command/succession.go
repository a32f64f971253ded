package command

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// maxRepeats bounds how often one command is sent again, and so the work of canceling it.
const maxRepeats = 100

// letGoSet holds the devices that the commands before this one had let go. They are not in its audience.
const letGoSet DeliveryState = "+let_go"

// TakesPlaceOf reports whether a command that is yet to be accepted would replace another.
func (c *Command) TakesPlaceOf(older *Record) bool {
	return older.Live() && (c.Replaces.ID == older.ID || c.ReplaceKey != "" && c.ReplaceKey == older.ReplaceKey)
}

// LetGo returns the devices from which the command, or one that it succeeds, was withdrawn, as by a restore.
// Those that opted out are not among them: they stay in a successor's accounts, as declined.
func (r *Record) LetGo() *roaring.Bitmap {
	return roaring.AndNot(r.Ledger.In(withdrawnSet, letGoSet), r.Ledger.In(optedOutSet))
}

// Succeeds notes that a new command was kept from the devices that an older one had let go.
func (r *Record) Succeeds(older *Record) { r.Ledger.set(letGoSet).Or(older.LetGo()) }

// CheckSuccessor refuses to let next take the command's place.
func (r *Record) CheckSuccessor(next *Command) error {
	switch err := r.CheckStands(); {
	case err != nil:
		return err
	case !r.Live() || r.Timed() && !next.CreatedAt.Before(r.EndsAt):
		return fleet.Conflictf("this command has ended, so nothing was sent; to start again, send a new command")
	case r.SentBy.Kind == access.ByServer || r.SentBy.Kind == access.ByEvent:
		return fleet.Conflictf("the %s steers its own commands; send a new command instead", r.SentBy.Kind)
	case r.RepeatOf != "":
		return fleet.Conflictf("this command only repeats command %s; replace that one instead", r.RepeatOf)
	case next.ReplaceKey != "" && next.ReplaceKey != r.ReplaceKey:
		return fleet.Invalidf("a replacement keeps the replace_key of the command that it replaces; leave it out")
	}
	return nil
}

// CheckRepetition refuses to let next be the command sent again.
func (r *Record) CheckRepetition(next *Command) error {
	switch err := r.CheckStands(); {
	case err != nil:
		return err
	case r.SentBy.Kind == access.ByServer || r.SentBy.Kind == access.ByEvent:
		return fleet.Conflictf("the %s steers its own commands; send a new command instead", r.SentBy.Kind)
	case next.Name != r.Name || next.Priority != r.Priority || next.ReplaceKey != "":
		return fleet.Invalidf("a repeat has the name and priority of the first command, and no replace_key; copy them, or send a new command")
	case len(r.Repeats) >= maxRepeats:
		return fleet.OverLimitf("this command has been sent again %d times; send a new command", maxRepeats)
	}
	return nil
}
