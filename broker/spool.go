package broker

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	maxSpoolBytes = 2 << 30

	// appendPatience is how long a scale unit may take before its readings go to the spool.
	appendPatience = 5 * time.Second

	drainInterval = time.Second
	drainBytes    = 1 << 20 // at a time

	alertSpooling alert.Kind = "spooling"
)

// A spool takes the readings of scale units that are down.
type spool struct {
	writing sync.Mutex // so that many failed units take one of the main store's connections
	units   sync.Map   // fleet.ScaleUnit: *unitHealth
}

type unitHealth struct {
	// down spares each batch the wait for a store that does not answer.
	down, probing atomic.Bool
	complaints    rate.Sometimes
}

func (s *spool) health(unit fleet.ScaleUnit) *unitHealth {
	health, ok := s.units.Load(unit)
	if !ok {
		health, _ = s.units.LoadOrStore(unit, &unitHealth{complaints: rate.Sometimes{Interval: time.Minute}})
	}
	return health.(*unitHealth)
}

// appendOrSpool stores readings in their unit, or else in the spool.
func (b *Broker) appendOrSpool(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	health := b.spool.health(unit)
	if health.down.Load() && b.addToSpool(ctx, unit, readings) == nil {
		return nil
	}
	failure := b.appendInTime(ctx, unit, readings)
	// What is left of a full disk is for commands.
	if failure == nil || errors.Is(failure, store.ErrUnstorable) || errors.Is(failure, store.ErrFull) {
		return failure
	}
	err := b.addToSpool(ctx, unit, readings)
	health.down.Store(err == nil)
	if err == nil || errors.Is(err, store.ErrSpoolFull) {
		health.complaints.Do(func() { b.reportSpooling(unit, failure, err) })
	}
	if err != nil {
		return errors.Join(failure, err)
	}
	return nil
}

func (b *Broker) appendInTime(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	ctx, cancel := context.WithTimeout(ctx, appendPatience)
	defer cancel()
	return b.config.Readings.AppendReadings(ctx, unit, readings)
}

func (b *Broker) addToSpool(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(readings); err != nil {
		return err
	}
	b.spool.writing.Lock()
	defer b.spool.writing.Unlock()
	return b.config.Store.AddToSpool(ctx, store.SpooledBatch{Unit: unit, Data: data.Bytes()}, maxSpoolBytes)
}

func (b *Broker) reportSpooling(unit fleet.ScaleUnit, failure, spoolFull error) {
	outcome := "they wait in the spool, and are in no query or figure until it is back"
	if spoolFull != nil {
		outcome = "the spool is full, so they go unacknowledged until it is back"
	}
	b.config.Log.Error("cannot store readings in their scale unit; "+outcome, "scale_unit", unit, "error", failure)
	b.alertOfSpool(unit, "its store takes no readings (see the server's log); "+outcome)
}

func (b *Broker) alertOfSpool(unit fleet.ScaleUnit, message string) {
	b.alerts.raise(alert.Alert{Kind: alertSpooling, About: fmt.Sprint("scale unit ", unit)}.Incident(time.Now(), "%s", message))
}

// tendSpool probes the units that are down until ctx ends. The housekeeper also drains the spool into the others.
func (b *Broker) tendSpool(ctx context.Context) {
	var probes sync.WaitGroup
	defer probes.Wait()
	for range background.Ticks(ctx, drainInterval) {
		b.spool.units.Range(func(unit, value any) bool {
			if health := value.(*unitHealth); health.down.Load() && !health.probing.Swap(true) {
				probes.Go(func() {
					defer health.probing.Store(false)
					_, err := b.config.Readings.Marks(ctx, unit.(fleet.ScaleUnit))
					health.down.Store(err != nil)
				})
			}
			return true
		})
		b.drainSpool(ctx)
	}
}

// drainSpool gives each unit a turn, over and over, until none can take more.
func (b *Broker) drainSpool(ctx context.Context) {
	for moved := true; moved; {
		sizes, err := b.config.Store.SpoolSizes(ctx)
		if err != nil {
			return // the main store's failure is logged by all else
		}
		_, housekeeper := b.config.Slots.Lease(fleet.HousekeepingSlot)
		moved = false
		var total int64
		for unit, size := range sizes {
			total += size
			if health := b.spool.health(unit); housekeeper && !health.down.Load() {
				some, err := b.drainOnce(ctx, unit)
				if moved = moved || some; err != nil && ctx.Err() == nil {
					health.down.Store(true)
					health.complaints.Do(func() { b.reportSpooling(unit, err, nil) })
				}
			}
		}
		b.metrics.spoolBytes.Set(float64(total))
	}
}

func (b *Broker) drainOnce(ctx context.Context, unit fleet.ScaleUnit) (moved bool, err error) {
	batches, err := b.config.Store.OldestInSpool(ctx, unit, drainBytes)
	if len(batches) == 0 || err != nil {
		return false, err
	}
	var ids []int64
	var readings []reading.Reading
	for _, batch := range batches {
		var some []reading.Reading
		if err := gob.NewDecoder(bytes.NewReader(batch.Data)).Decode(&some); err != nil {
			b.config.Log.Error("set aside spooled readings that cannot be read", "scale_unit", unit, "data", batch.Data, "error", err)
			b.alertOfSpool(unit, "some spooled readings cannot be read; they were set aside, and are in the server's log")
			some = nil
		}
		ids, readings = append(ids, batch.ID), append(readings, some...)
	}
	readings = slices.DeleteFunc(readings, func(r reading.Reading) bool {
		device := b.config.Registry.At(r.Device)
		return device != nil && device.Deleted
	})

	// Readings that are appended but not removed would be appended again, so a stop waits for both.
	finishing := context.WithoutCancel(ctx)
	if err := b.appendStorable(finishing, unit, readings); err != nil {
		return false, err
	}
	for {
		if err := b.config.Store.RemoveFromSpool(finishing, unit, ids); err == nil || ctx.Err() != nil {
			return ctx.Err() == nil, err
		}
		time.Sleep(drainInterval)
	}
}

// appendStorable finds any reading that the store refuses by halving, and sets it aside.
func (b *Broker) appendStorable(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	switch err := b.appendInTime(ctx, unit, readings); {
	case !errors.Is(err, store.ErrUnstorable):
		return err
	case len(readings) == 1:
		r := readings[0]
		return b.setAside(ctx, r.Device, fmt.Sprint(r.Time.Format(time.RFC3339), " ", r.Fields), err)
	}
	if err := b.appendStorable(ctx, unit, readings[:len(readings)/2]); err != nil {
		return err
	}
	return b.appendStorable(ctx, unit, readings[len(readings)/2:])
}
