// Package spool stores readings in their scale units. Those of a unit that is down wait in the main store until it is back.
package spool

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/kingfleet/kingfleet/broker/internal/diagnostics"
	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	maxBytes = 2 << 30

	// appendTimeout is how long a scale unit may take before its readings go to the spool.
	appendTimeout = 5 * time.Second

	drainInterval = time.Second
	drainBytes    = 1 << 20 // at a time

	alertSpooling alert.Kind = "spooling"
)

// Units are the stores of the scale units.
type Units interface {
	AppendReadings(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error
	Marks(ctx context.Context, unit fleet.ScaleUnit) (store.Marks, error)
}

// A Spool needs all its exported fields, and is then safe for concurrent use.
type Spool struct {
	Store    *store.Store
	Units    Units
	Registry *registry.Registry
	Slots    *cluster.Slots
	// SetAside takes a reading that its unit will never store.
	SetAside func(ctx context.Context, device fleet.DeviceNumber, what string, cause error) error
	Alerts   diagnostics.Alerts
	Bytes    prometheus.Gauge
	Log      *slog.Logger

	writing sync.Mutex // so that many failed units take one of the main store's connections
	byUnit  sync.Map   // fleet.ScaleUnit: *unitHealth
}

type unitHealth struct {
	// down spares each batch the wait for a store that does not answer.
	down, probing atomic.Bool
	complaints    rate.Sometimes
}

func (s *Spool) health(unit fleet.ScaleUnit) *unitHealth {
	health, ok := s.byUnit.Load(unit)
	if !ok {
		health, _ = s.byUnit.LoadOrStore(unit, &unitHealth{complaints: rate.Sometimes{Interval: time.Minute}})
	}
	return health.(*unitHealth)
}

// Append stores readings in their unit, or else in the spool.
func (s *Spool) Append(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	health := s.health(unit)
	if health.down.Load() && s.add(ctx, unit, readings) == nil {
		return nil
	}
	failure := s.appendInTime(ctx, unit, readings)
	// What is left of a full disk is for commands.
	if failure == nil || errors.Is(failure, store.ErrUnstorable) || errors.Is(failure, store.ErrFull) {
		return failure
	}
	err := s.add(ctx, unit, readings)
	health.down.Store(err == nil)
	if err == nil || errors.Is(err, store.ErrSpoolFull) {
		health.complaints.Do(func() { s.report(unit, failure, err) })
	}
	if err != nil {
		return errors.Join(failure, err)
	}
	return nil
}

func (s *Spool) appendInTime(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	return s.Units.AppendReadings(ctx, unit, readings)
}

func (s *Spool) add(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(readings); err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.Store.AddToSpool(ctx, store.SpooledBatch{Unit: unit, Data: data.Bytes()}, maxBytes)
}

func (s *Spool) report(unit fleet.ScaleUnit, failure, spoolFull error) {
	outcome := "they wait in the spool, and are in no query or figure until it is back"
	if spoolFull != nil {
		outcome = "the spool is full, so they go unacknowledged until it is back"
	}
	s.Log.Error("cannot store readings in their scale unit; "+outcome, "scale_unit", unit, "error", failure)
	s.alert(unit, "its store takes no readings (see the server's log); "+outcome)
}

func (s *Spool) alert(unit fleet.ScaleUnit, message string) {
	s.Alerts.Raise(alert.Alert{Kind: alertSpooling, About: fmt.Sprint("scale unit ", unit)}.Incident(time.Now(), "%s", message))
}

// Run probes the units that are down until ctx ends. The housekeeper also drains the spool into the others.
func (s *Spool) Run(ctx context.Context) {
	var probes sync.WaitGroup
	defer probes.Wait()
	for range background.Ticks(ctx, drainInterval) {
		s.byUnit.Range(func(unit, value any) bool {
			if health := value.(*unitHealth); health.down.Load() && !health.probing.Swap(true) {
				probes.Go(func() {
					defer health.probing.Store(false)
					_, err := s.Units.Marks(ctx, unit.(fleet.ScaleUnit))
					health.down.Store(err != nil)
				})
			}
			return true
		})
		s.drain(ctx)
	}
}

// drain gives each unit a turn, over and over, until none can take more.
func (s *Spool) drain(ctx context.Context) {
	for moved := true; moved; {
		sizes, err := s.Store.SpoolSizes(ctx)
		if err != nil {
			return // the main store's failure is logged by all else
		}
		_, housekeeper := s.Slots.Lease(fleet.HousekeepingSlot)
		moved = false
		var total int64
		for unit, size := range sizes {
			total += size
			if health := s.health(unit); housekeeper && !health.down.Load() {
				some, err := s.drainOnce(ctx, unit)
				if moved = moved || some; err != nil && ctx.Err() == nil {
					health.down.Store(true)
					health.complaints.Do(func() { s.report(unit, err, nil) })
				}
			}
		}
		s.Bytes.Set(float64(total))
	}
}

func (s *Spool) drainOnce(ctx context.Context, unit fleet.ScaleUnit) (moved bool, err error) {
	batches, err := s.Store.OldestInSpool(ctx, unit, drainBytes)
	if len(batches) == 0 || err != nil {
		return false, err
	}
	var ids []int64
	var readings []reading.Reading
	for _, batch := range batches {
		var some []reading.Reading
		if err := gob.NewDecoder(bytes.NewReader(batch.Data)).Decode(&some); err != nil {
			s.Log.Error("set aside spooled readings that cannot be read", "scale_unit", unit, "data", batch.Data, "error", err)
			s.alert(unit, "some spooled readings cannot be read; they were set aside, and are in the server's log")
			some = nil
		}
		ids, readings = append(ids, batch.ID), append(readings, some...)
	}
	readings = slices.DeleteFunc(readings, func(r reading.Reading) bool {
		device := s.Registry.At(r.Device)
		return device != nil && device.Deleted
	})

	// Readings that are appended but not removed would be appended again, so a stop waits for both.
	finishing := context.WithoutCancel(ctx)
	if err := s.appendStorable(finishing, unit, readings); err != nil {
		return false, err
	}
	for {
		if err := s.Store.RemoveFromSpool(finishing, unit, ids); err == nil || ctx.Err() != nil {
			return ctx.Err() == nil, err
		}
		time.Sleep(drainInterval)
	}
}

// appendStorable finds any reading that the store refuses by halving, and sets it aside.
func (s *Spool) appendStorable(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	switch err := s.appendInTime(ctx, unit, readings); {
	case !errors.Is(err, store.ErrUnstorable):
		return err
	case len(readings) == 1:
		r := readings[0]
		return s.SetAside(ctx, r.Device, fmt.Sprint(r.Time.Format(time.RFC3339), " ", r.Fields), err)
	}
	if err := s.appendStorable(ctx, unit, readings[:len(readings)/2]); err != nil {
		return err
	}
	return s.appendStorable(ctx, unit, readings[len(readings)/2:])
}
