package people

import (
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

func TestTokenNeverHasMoreThanItsUser(t *testing.T) {
	onBench(t, func(b bench) {
		ada := b.caller(b.join("ada", operator))
		scripts := access.Access{Role: access.Operator, Rights: []access.Right{access.WriteScripts}}
		for _, more := range []access.Access{administrator, scripts, resident} {
			b.want(fleet.ErrForbidden, errorOf(b.NewToken(b.Context(), ada, "more", more, 0)))
		}
		token := must(b.NewToken(b.Context(), ada, "pager", operator, 0))
		b.want(fleet.ErrForbidden, errorOf(b.NewToken(b.Context(), b.caller(token), "heir", viewer, 0)))
		if !b.caller(token).Has(access.SendEmergencies) {
			b.Error("the token lacks its right")
		}

		b.edit("ada", access.UserEdit{Role: new(access.Viewer)})
		if granted := b.caller(token).Access; granted.Role != access.Viewer || len(granted.Rights) > 0 {
			b.Errorf("a viewer's token has %+v", granted)
		}
		b.edit("ada", access.UserEdit{Disabled: new(true)})
		b.want(fleet.ErrUnidentified, b.try(token))
		b.edit("ada", access.UserEdit{Disabled: new(false), Role: new(access.Resident), HousingUnit: new("elm-1")})
		b.want(fleet.ErrUnidentified, b.try(token))
	})
}

func TestTokenEndsWithItsTimeItsRevocationOrItsUser(t *testing.T) {
	onBench(t, func(b bench) {
		ada, bo, root := b.caller(b.join("ada", viewer)), b.caller(b.join("bo", operator)), b.caller(b.join("root", administrator))
		issue := func(name string, lifetime time.Duration) Grant {
			return must(b.NewToken(b.Context(), ada, name, viewer, lifetime))
		}
		brief, revoked, kept := issue("brief", time.Hour), issue("revoked", 0), issue("kept", 0)
		time.Sleep(time.Hour)
		b.want(fleet.ErrUnidentified, b.try(brief))

		for _, other := range []access.Caller{bo, b.caller(kept)} {
			b.want(fleet.ErrNotFound, b.RevokeToken(b.Context(), other, revoked.ID))
		}
		if seen := must(b.Tokens(b.Context(), bo)); len(seen) > 0 {
			b.Errorf("another user sees %+v", seen)
		}
		b.want(nil, b.RevokeToken(b.Context(), ada, revoked.ID))
		b.want(fleet.ErrUnidentified, b.try(revoked))

		b.want(nil, b.try(kept))
		b.want(nil, b.DeleteUser(b.Context(), root, "ada"))
		b.join("ada", viewer) // a namesake inherits nothing
		b.want(fleet.ErrUnidentified, b.try(kept))
	})
}

func TestTokenGivenAtTheStartReplacesTheOneBefore(t *testing.T) {
	onBench(t, func(b bench) {
		printed := must(b.SetUp(b.Context(), "")).Token
		if again := must(b.SetUp(b.Context(), "")).Token; again != "" {
			b.Error("the second start made another token")
		}
		b.want(nil, errorOf(b.Identify(b.Context(), access.Token, printed)))
		must(b.SetUp(b.Context(), "given"))
		b.want(nil, errorOf(b.Identify(b.Context(), access.Token, "given")))
		b.want(fleet.ErrUnidentified, errorOf(b.Identify(b.Context(), access.Token, printed)))
	})
}

func TestAdministratorCannotShutThemselvesOut(t *testing.T) {
	onBench(t, func(b bench) {
		root := b.caller(b.join("root", administrator))
		for _, edit := range []access.UserEdit{{Role: new(access.Operator)}, {Disabled: new(true)}} {
			b.want(fleet.ErrConflict, errorOf(b.EditUser(b.Context(), root, "root", edit)))
		}
		b.want(fleet.ErrConflict, b.DeleteUser(b.Context(), root, "Root"))
	})
}
