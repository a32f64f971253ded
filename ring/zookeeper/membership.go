// Package zookeeper keeps a cluster's members and its [ring.Table] in ZooKeeper.
//
// Each member is an ephemeral znode, /king/server/s_N. The oldest applies joins and deaths to the
// table in /king/ring, so all nodes see one history.
//
// The table says who should own a slot. It cannot say who does: a paused or cut-off node goes on
// believing an old one. Guard each slot's data with a fence of its own, such as an epoch that a new
// owner raises after [Membership.Confirm].
package zookeeper

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/cluster/zksession"
	"github.com/kingfleet/kingfleet/ring"
)

var (
	// ErrNameTaken means that another live node has this node's name.
	ErrNameTaken = errors.New("a live node already has that name")
	// ErrNotMember means that this node has left the ring, or has yet to get in.
	ErrNotMember = errors.New("this node is not a member of the ring")
	// ErrUnreachable means that this node has no ZooKeeper session at present.
	ErrUnreachable = errors.New("no connection to ZooKeeper")
)

// Config says how to reach ZooKeeper.
type Config struct {
	// Servers is host:port,host:port, followed by a chroot if wanted: "zk1:2181,zk2:2181/east".
	Servers string
	// Auth is user:password for digest authentication. The znodes are then closed to all others.
	Auth string
	// SessionTimeout is how long a silent node keeps its slots. The default is 6 s.
	SessionTimeout time.Duration
	// Logger hears of outages. The default is [slog.Default].
	Logger *slog.Logger
}

// A Member is a node, and the addresses at which others reach it.
type Member struct {
	Name     string `json:"name"`
	PeerAddr string `json:"peer"`
	MQTTAddr string `json:"mqtt"`
}

// A View is what a node last learned of the cluster. Just after a join or a death, the table may
// lag behind the members.
type View struct {
	Table   ring.Table
	Members map[string]Member // by name; shared, so do not modify it
}

// A Membership is one node's place in the ring. Its methods may be called from any goroutine.
type Membership struct {
	self    Member
	process string // tells this node's znodes from those of a namesake
	client  *zksession.Client
	wake    chan struct{} // the wish has changed
	stopped chan struct{}

	mu          sync.Mutex
	wish        wish
	standing    standing
	view        View
	viewChanged chan struct{}
}

// A wish is whether the node wants to be in the ring.
type wish struct {
	handedOver chan struct{} // nil to be in; otherwise closed once the node's slots have gone
}

// A standing is what calls from outside need of the present session.
type standing struct {
	session *zksession.Session // nil during an outage
	znode   string             // empty unless a member
}

// New prepares a membership for self. It does no I/O.
func New(config Config, self Member) (*Membership, error) {
	if self.Name == "" {
		return nil, errors.New("a node needs a name to join the ring")
	}
	client, err := zksession.New(zksession.Config(config))
	if err != nil {
		return nil, err
	}
	return &Membership{
		self:        self,
		process:     rand.Text(),
		client:      client,
		wake:        make(chan struct{}, 1),
		stopped:     make(chan struct{}),
		viewChanged: make(chan struct{}),
	}, nil
}

// Run joins the ring and stays in it until ctx ends, when it leaves at once and returns nil. It
// outlasts outages, expired sessions and wiped data. Call it once.
//
// It fails if ZooKeeper refuses the credentials, or with [ErrNameTaken]. That comes only if the
// name's holder answers, so a node that restarts after a crash gets in once its old session expires.
func (m *Membership) Run(ctx context.Context) error {
	defer close(m.stopped)
	return m.client.Run(ctx, m.attend)
}

// View returns the latest view, and a channel that is closed when there is a newer one. The view
// is empty until the node has joined, and stays as it was during an outage.
func (m *Membership) View() (View, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.view, m.viewChanged
}

// SessionTimeout returns what ZooKeeper has granted, which may not be what was asked, or 0 during an outage.
func (m *Membership) SessionTimeout() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.standing.session == nil {
		return 0
	}
	return m.standing.session.Timeout
}

// Connected reports whether the node has a session, and so whether its view is being kept up.
func (m *Membership) Connected() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.standing.session != nil
}

// Leave takes the node out of the ring, and waits until the table has given its slots to others.
// The node stays out until [Membership.Rejoin], even if ctx ends first, and still gets new views.
func (m *Membership) Leave(ctx context.Context) error {
	m.mu.Lock()
	if m.wish.handedOver == nil {
		m.setWish(wish{handedOver: make(chan struct{})})
	}
	handedOver := m.wish.handedOver
	m.mu.Unlock()

	select {
	case <-handedOver:
	case <-m.stopped:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// Rejoin undoes [Membership.Leave], and releases any call to it. The node joins as a newcomer.
func (m *Membership) Rejoin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wish.settle()
	m.setWish(wish{})
}

// setWish needs m.mu.
func (m *Membership) setWish(w wish) {
	m.wish = w
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// settle releases the calls that wait on a wish to leave. It needs the Membership's mu.
func (w wish) settle() {
	if w.handedOver == nil {
		return
	}
	select {
	case <-w.handedOver:
	default:
		close(w.handedOver)
	}
}
