package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"time"
)

// An outage, and the spell online that follows it, each last this long in
// simulated time.
const minSpell, maxSpell = 10 * time.Minute, 30 * time.Minute

var errOutage = errors.New("simulated outage")

// An outage is a network link that comes and goes. It starts down.
type outage struct {
	mu     sync.Mutex
	random *rand.Rand
	up     bool
	left   time.Duration // of the present spell
	conn   net.Conn
}

func newOutage(r *rand.Rand) *outage {
	o := &outage{random: r}
	o.startSpell()
	return o
}

func (o *outage) startSpell() {
	o.left = minSpell + time.Duration(o.random.Int64N(int64(maxSpell-minSpell)))
}

func (o *outage) step(d time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.left -= d; o.left <= 0 {
		o.up = !o.up
		o.startSpell()
	}
	if !o.up && o.conn != nil {
		// A deadline, as paho takes a closed socket for its own doing and
		// reports no loss.
		_ = o.conn.SetDeadline(time.Now())
	}
}

func (o *outage) dial(ctx context.Context, network, address string) (net.Conn, error) {
	o.mu.Lock()
	up := o.up
	o.mu.Unlock()
	if !up {
		return nil, errOutage
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.conn = conn
	return conn, err
}
