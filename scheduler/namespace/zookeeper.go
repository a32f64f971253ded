package namespace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kingfleet/kingfleet/internal/cluster/zksession"
)

// ZooKeeper registers an instance as an ephemeral znode, /king/client/<name>/c_N, that holds its address.
type ZooKeeper struct {
	// Servers is host:port,host:port, followed by the chroot if Kingfleet uses one.
	Servers string
	// Auth is user:password, if Kingfleet uses digest authentication.
	Auth string
	// SessionTimeout is how long an instance stays registered after a crash. The default is 6 s.
	SessionTimeout time.Duration
	// Logger hears of outages. The default is [slog.Default].
	Logger *slog.Logger
}

// Register keeps addr, a host:port, registered under name until ctx ends. It then withdraws it and
// returns nil. It fails only on bad arguments, or if ZooKeeper refuses the credentials.
func (z ZooKeeper) Register(ctx context.Context, name, addr string) error {
	if err := Check(name, addr); err != nil {
		return err
	}
	client, err := zksession.New(zksession.Config(z))
	if err != nil {
		return err
	}
	return client.Run(ctx, func(ctx context.Context, s *zksession.Session) error {
		for {
			// The znode may be deleted by hand, and the namespace is whenever it is empty.
			if err := holdZnode(ctx, s, name, addr); !errors.Is(err, zk.ErrNoNode) {
				return err
			}
		}
	})
}

// holdZnode creates the instance's znode, and fails when it is gone.
func holdZnode(ctx context.Context, s *zksession.Session, name, addr string) error {
	if err := s.Ensure(s.Path("client", name)); err != nil {
		return err
	}
	znode, err := s.Create(s.Path("client", name, "c_"), []byte(addr), zk.FlagEphemeralSequential, s.ACL)
	if err != nil {
		return fmt.Errorf("register under %s: %w", name, err)
	}
	for {
		if _, err := s.WatchData(znode); err != nil {
			return err
		}
		select {
		case <-s.Changed():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
