package people

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

func TestSetUpLinksMakeOneAdministratorBetweenThem(t *testing.T) {
	onBench(t, func(b bench) {
		codes := []string{must(b.SetUp(b.Context(), "")).SetUpCode, must(b.SetUp(b.Context(), "")).SetUpCode}
		b.want(fleet.ErrInvalid, errorOf(b.Redeem(b.Context(), codes[0], "ada", "")))
		var tries sync.WaitGroup
		for i := range 4 {
			tries.Go(func() { _, _ = b.Redeem(b.Context(), codes[i%2], fmt.Sprint("user", i), password) })
		}
		tries.Wait()
		if users := must(b.Users(b.Context(), root, "", 10)); len(users) != 1 || users[0].Role != access.Administrator {
			b.Errorf("the users are %+v, want one administrator", users)
		}
		if welcome := must(b.SetUp(b.Context(), "")); welcome != (Welcome{}) {
			b.Errorf("the next start offers %+v", welcome)
		}
	})
}

func TestSetUpLinkEndsAfterAnHourOrWithTheFirstUser(t *testing.T) {
	onBench(t, func(b bench) {
		old := must(b.SetUp(b.Context(), "")).SetUpCode
		time.Sleep(time.Hour)
		b.want(errDeadLink, errorOf(b.Link(b.Context(), old)))

		fresh := must(b.SetUp(b.Context(), "")).SetUpCode
		b.want(nil, errorOf(b.Link(b.Context(), fresh)))
		b.join("ada", viewer)
		b.want(errDeadLink, errorOf(b.Redeem(b.Context(), fresh, "bo", password)))
	})
}

func TestOnlyTheNewestLinkWorksAndOnlyOnce(t *testing.T) {
	onBench(t, func(b bench) {
		session := b.join("ada", operator)
		first, second := must(b.NewLink(b.Context(), root, "ada", access.InvitationLink)), must(b.NewLink(b.Context(), root, "ada", access.InvitationLink))
		b.want(errDeadLink, errorOf(b.Redeem(b.Context(), first.Secret, "", password)))
		b.want(nil, errorOf(b.Redeem(b.Context(), second.Secret, "", password)))
		b.want(errDeadLink, errorOf(b.Redeem(b.Context(), second.Secret, "", password)))
		b.want(fleet.ErrUnidentified, b.try(session))
	})
}

func TestSecretServesOnlyAsItsOwnKind(t *testing.T) {
	onBench(t, func(b bench) {
		session := b.join("ada", administrator)
		link := must(b.NewLink(b.Context(), root, "ada", access.SignInLink))
		b.want(fleet.ErrUnidentified, errorOf(b.Identify(b.Context(), access.Token, session.Secret)))
		b.want(fleet.ErrUnidentified, errorOf(b.Identify(b.Context(), access.Session, link.Secret)))
		b.want(fleet.ErrUnidentified, errorOf(b.Identify(b.Context(), access.Session, session.ID)))
		b.want(errDeadLink, errorOf(b.Redeem(b.Context(), session.Secret, "", password)))
		b.want(fleet.ErrInvalid, errorOf(b.Redeem(b.Context(), link.Secret, "", password)))
	})
}
