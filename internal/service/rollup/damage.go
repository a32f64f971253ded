package rollup

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	alertDamaged alert.Kind = "damaged"

	// Every read that passes over a damaged piece reports it again.
	realertAfter = time.Hour
)

// alertOnDamage tells staff of what the store cannot read.
func (s *Service) alertOnDamage(ctx context.Context) {
	attempts := s.newAttempts()
	reports, alertedAt := s.config.Store.Damage(), make(map[string]time.Time)
	for {
		var damage store.Damage
		select {
		case damage = <-reports:
		case <-ctx.Done():
			return
		}
		if time.Since(alertedAt[damage.About]) >= realertAfter && attempts.try(ctx, "raise an alert", func() error {
			s.config.Log.Error("passing over damaged data", "of", damage.About, "data", damage.What)
			return s.alert(ctx, damage.About, damage.What+" is damaged, and is passed over; check the disk, and restore a backup if the data matters")
		}) {
			alertedAt[damage.About] = time.Now()
		}
	}
}

func (s *Service) alert(ctx context.Context, about, message string) error {
	return s.config.RaiseAlert(ctx, alert.Alert{Kind: alertDamaged, About: about}.Incident(time.Now(), "%s", message))
}
