package postgres

import (
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// The test server never syncs to disk, so a real one adds an fsync to each transaction.

func BenchmarkAccept(b *testing.B) {
	server := testbed.Postgres(b)
	for _, batch := range []int{1, 100} {
		b.Run(fmt.Sprint(batch, "PerTransaction"), func(b *testing.B) {
			s := openCore(b, server.NewDatabase(b))
			var device fleet.DeviceNumber
			for b.Loop() {
				noError(b, s.Write(b.Context(), func(tx store.Tx) (err error) {
					for n := 0; n < batch && err == nil; n++ {
						device++
						_, err = commandrules.Accept(tx, blink(device))
					}
					return err
				}))
			}
			b.ReportMetric(float64(device)/b.Elapsed().Seconds(), "commands/s")
		})
	}
}

func BenchmarkRecordReceiptsOfABroadcast(b *testing.B) {
	const devices = 250_000
	s := openCore(b, testbed.Postgres(b).NewDatabase(b))
	submission := blink()
	submission.Audience.AddRange(0, devices)
	sent, err := s.AcceptCommand(b.Context(), submission)
	noError(b, err)
	receipts, heard := make([]command.Receipt, 1000), 0
	for b.Loop() {
		for i := range receipts {
			heard++
			device := fleet.DeviceNumber(heard * 7919 % devices) // scattered, as a bitmap likes least
			receipts[i] = command.Receipt{CommandID: sent.ID, Device: device, State: command.Succeeded}
		}
		_, err := s.RecordReceipts(b.Context(), receipts, time.Now())
		noError(b, err)
	}
	b.ReportMetric(float64(heard)/b.Elapsed().Seconds(), "receipts/s")
}

func BenchmarkImportAndLoad(b *testing.B) {
	s, ctx := openCore(b, testbed.Postgres(b).NewDatabase(b)), b.Context()
	devices := make([]device.Device, 50_000)
	var revision fleet.Revision
	for b.Loop() {
		first, err := s.ReserveNumbers(ctx, len(devices))
		noError(b, err)
		for i := range devices {
			devices[i] = device.Device{Number: first + fleet.DeviceNumber(i), ID: fmt.Sprint("ac-", int(first)+i)}
		}
		id, err := s.StageImport(ctx, devices, time.Now(), func(int) {})
		noError(b, err)
		noError(b, s.PublishImport(ctx, revision, id, time.Now()))
		revision, err = s.DeviceChanges(ctx, revision, func([]device.Device) {})
		noError(b, err)
	}
	b.ReportMetric(float64(b.N*len(devices))/b.Elapsed().Seconds(), "devices/s")
}
