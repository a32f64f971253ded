package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

const (
	// One in so many old commands went to a neighborhood, and each of the others to one device.
	neighborhoodEvery = 1000
	neighborhoodSize  = 2000
	addressedDevices  = 25 * neighborhoodSize

	// The busy device has the newest two pages of commands, and the quiet one has none.
	busyDevice, quietDevice = addressedDevices, addressedDevices + 1
	historyDevices          = addressedDevices + 2
	historyPage             = 20

	commandsPerCommit = 2000
)

// fill makes so many writes straight to the store of a stopped server, since the API would take hours.
func (k *kingfleet) fill(ctx context.Context, total int, write func(tx store.Tx, i int) error) (err error) {
	k.kill()
	var backend store.Backend
	if url := k.flag("--postgres"); url != "" {
		backend, err = postgres.Open(ctx, url)
	} else {
		backend, err = bolt.Open(k.flag("--data-dir"))
	}
	if err != nil {
		return err
	}
	for done := 0; done < total && err == nil; done += commandsPerCommit {
		err = store.New(backend).Write(ctx, func(tx store.Tx) (err error) {
			for i := done; i < min(done+commandsPerCommit, total) && err == nil; i++ {
				err = write(tx, i)
			}
			return errors.Join(err, ctx.Err())
		})
	}
	if err := errors.Join(err, backend.Close()); err != nil {
		return err
	}
	return k.start()
}

func (k *kingfleet) fillHistory(ctx context.Context, commands int) error {
	random := rand.New(rand.NewPCG(1, 1))
	audience := func(i int) *roaring.Bitmap {
		first := random.Uint32N(addressedDevices)
		switch {
		case i >= commands:
			return roaring.BitmapOf(busyDevice)
		case i%neighborhoodEvery > 0:
			return roaring.BitmapOf(first)
		}
		first -= first % neighborhoodSize
		return roaring.Flip(roaring.New(), uint64(first), uint64(first+neighborhoodSize))
	}
	return k.fill(ctx, commands+2*historyPage, func(tx store.Tx, i int) error {
		return insertObeyed(tx, command.Request{Name: "set_target", Params: json.RawMessage(`{"target_c":24}`)}, audience(i))
	})
}

// insertObeyed stores a command as it stands once every device has succeeded.
func insertObeyed(tx store.Tx, request command.Request, audience *roaring.Bitmap) error {
	request.Target = fleet.Target{HousingUnit: new(fmt.Sprint("home-", audience.Minimum()))}
	cmd, err := request.Command(access.Actor{Kind: access.ByPerson, Name: "admin"}, time.Now())
	if err != nil {
		return err
	}
	record := &command.Record{Command: cmd, Ledger: command.NewLedger(audience, roaring.New())}
	for _, device := range audience.ToArray() {
		record.Ledger.Apply(device, command.Succeeded)
	}
	record.Finish(cmd.CreatedAt)
	record.ID = uuid.Must(uuid.NewV7()).String()
	if record.Seq, err = tx.NextSeq(); err != nil {
		return err
	}
	if record.Revision, err = tx.NextRevision(); err != nil {
		return err
	}
	return tx.Insert(record)
}
