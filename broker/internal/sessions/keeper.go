package sessions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	maxQueued = 1 << 14
	maxRound  = 4096

	// roundTimeout bounds each call of the store, and each wait for the keeper.
	roundTimeout = 5 * time.Second

	// gatherTime lets changes that nobody waits for share a commit.
	gatherTime = 20 * time.Millisecond

	retryInterval = time.Second
)

// A Keeper makes changes to states in the order of asking. Those that come
// together share one read of the store and one write. It holds no state that is saved.
type Keeper struct {
	store      *store.Store
	log        *slog.Logger
	queue      chan edit
	unsaved    map[fleet.DeviceNumber][]byte
	complaints rate.Sometimes
}

type edit struct {
	device fleet.DeviceNumber
	change func(*State)
	done   chan outcome // nil if nobody waits
}

type outcome struct {
	state *State
	err   error
}

func NewKeeper(sessions *store.Store, log *slog.Logger) *Keeper {
	return &Keeper{
		store: sessions, log: log, queue: make(chan edit, maxQueued),
		unsaved: make(map[fleet.DeviceNumber][]byte), complaints: rate.Sometimes{Interval: time.Minute},
	}
}

// Post asks for a change that nothing depends on, and never waits. An overwhelmed keeper drops it.
func (k *Keeper) Post(device fleet.DeviceNumber, change func(*State)) {
	select {
	case k.queue <- edit{device: device, change: change}:
	default:
	}
}

// Edit returns the changed state once it is stored. If the store reads but cannot
// write, the state is returned all the same, since a device must still get its commands.
func (k *Keeper) Edit(ctx context.Context, device fleet.DeviceNumber, change func(*State)) (*State, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	e := edit{device, change, make(chan outcome, 1)}
	select {
	case k.queue <- e:
	case <-ctx.Done():
	}
	select {
	case o := <-e.done:
		return o.state, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Run works until ctx ends, and once more then.
func (k *Keeper) Run(ctx context.Context) {
	for retry := time.Tick(retryInterval); ctx.Err() == nil; {
		var edits []edit
		select {
		case first := <-k.queue:
			if edits = append(edits, first); first.done == nil && len(k.queue) < maxRound {
				time.Sleep(gatherTime)
			}
		case <-retry:
		case <-ctx.Done():
		}
		for len(edits) < maxRound && len(k.queue) > 0 {
			edits = append(edits, <-k.queue)
		}
		k.round(context.WithoutCancel(ctx), edits)
	}
}

func (k *Keeper) round(ctx context.Context, edits []edit) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	states, err := k.apply(ctx, edits)
	if failure := cmp.Or(err, k.save(ctx)); failure != nil {
		k.complaints.Do(func() { k.log.Error("cannot keep MQTT sessions; still trying", "error", failure) })
	}
	for i, e := range edits {
		if e.done != nil {
			e.done <- outcome{states[i], err}
		}
	}
}

// apply returns the state after each edit that is waited for.
func (k *Keeper) apply(ctx context.Context, edits []edit) ([]*State, error) {
	results := make([]*State, len(edits))
	before, err := k.load(ctx, edits)
	if err != nil {
		return results, err
	}
	states := make(map[fleet.DeviceNumber]*State, len(edits))
	for i, e := range edits {
		state, ok := states[e.device]
		if !ok {
			state = new(State)
			if err := json.Unmarshal(before[e.device], state); err != nil {
				k.log.Error("an MQTT session cannot be read, and starts afresh", "device_number", e.device, "error", err)
				state = new(State)
			}
			states[e.device] = state
		}
		if e.change(state); e.done != nil {
			results[i] = state.clone()
		}
	}
	for device, state := range states {
		after, err := json.Marshal(state)
		if err != nil {
			return results, err
		}
		if !bytes.Equal(after, before[device]) {
			k.unsaved[device] = after
		}
	}
	return results, nil
}

var noState = []byte("{}")

func (k *Keeper) load(ctx context.Context, edits []edit) (map[fleet.DeviceNumber][]byte, error) {
	encoded := make(map[fleet.DeviceNumber][]byte, len(edits))
	var wanted []fleet.DeviceNumber
	for _, e := range edits {
		if state, ok := k.unsaved[e.device]; ok {
			encoded[e.device] = state
		} else {
			encoded[e.device], wanted = noState, append(wanted, e.device)
		}
	}
	if len(wanted) == 0 {
		return encoded, nil
	}
	stored, err := k.store.Sessions(ctx, wanted)
	for _, session := range stored {
		encoded[session.Device] = session.State
	}
	return encoded, err
}

func (k *Keeper) save(ctx context.Context) error {
	for len(k.unsaved) > 0 {
		batch := make([]store.Session, 0, min(len(k.unsaved), maxRound))
		for device, state := range k.unsaved {
			if batch = append(batch, store.Session{Device: device, State: state}); len(batch) == maxRound {
				break
			}
		}
		if err := k.store.SaveSessions(ctx, batch); err != nil {
			return err
		}
		for _, saved := range batch {
			delete(k.unsaved, saved.Device)
		}
	}
	return nil
}
