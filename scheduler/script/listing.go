package script

import (
	"fmt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

// These bound one page of devices, and the lists that a run is in the middle of.
const (
	pageDevices = 2000
	pageBytes   = 4 << 20
	maxListings = 64
)

// A Listing is the devices that a target picked at one moment.
type Listing struct {
	Left int
	Next func() Device // may be called Left times
}

func (h *host) list(target fleet.Target) (*Listing, error) {
	if err := target.Validate(); err != nil {
		return nil, err
	}
	return h.req.Fleet.Devices(h.ctx, target)
}

func (h *host) CountDevices(target fleet.Target, total *int) error {
	listing, err := h.list(target)
	if err == nil {
		*total = listing.Left
	}
	return err
}

// Devices answers with the first page, and MoreDevices with each that follows.
func (h *host) Devices(target fleet.Target, page *wire.DevicePage) error {
	listing, err := h.list(target)
	if err != nil {
		return err
	}
	return h.turnPage(listing, page)
}

func (h *host) MoreDevices(rest int, page *wire.DevicePage) error {
	h.mu.Lock()
	listing := h.listings[rest]
	delete(h.listings, rest)
	h.mu.Unlock()
	if listing == nil {
		return fmt.Errorf("there is no list %d", rest)
	}
	return h.turnPage(listing, page)
}

func (h *host) turnPage(listing *Listing, page *wire.DevicePage) error {
	for size := 0; listing.Left > 0 && len(page.Devices) < pageDevices && size < pageBytes; listing.Left-- {
		next := listing.Next()
		page.Devices, size = append(page.Devices, next), size+(&device.Device{Profile: next.Profile}).Size()
	}
	if page.Left = listing.Left; page.Left == 0 {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for page.Rest = range maxListings {
		if h.listings[page.Rest] == nil {
			h.listings[page.Rest] = listing
			return nil
		}
	}
	return fmt.Errorf("the run is in the middle of %d lists of devices; finish some first", maxListings)
}

func (h *host) CountBy(query wire.CountQuery, counts *map[string]int) (err error) {
	if err = query.Target.Validate(); err == nil {
		*counts, err = h.req.Fleet.CountBy(query.Target, query.Field)
	}
	return err
}

func (h *host) Load(target fleet.Target, load *reading.Rollup) (err error) {
	*load, err = h.req.Fleet.Load(h.ctx, target)
	return err
}
