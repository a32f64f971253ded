package storetest

import (
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

var peoplePromises = promises{
	"ChangeToPeopleHappensWholeOrNotAtAll": func(f *fixture) {
		ada := access.User{ID: "1", Name: "ada", Access: access.Access{Role: access.Viewer}, CreatedAt: f.now, Version: 1}
		link := access.NewCredential(access.InvitationLink, "link", ada.Name, f.now, time.Hour)
		f.ok(f.store.ChangePeople(f.ctx, store.PeopleChange{User: &ada, Issue: []access.Credential{link}}))
		f.refused(f.store.ChangePeople(f.ctx, store.PeopleChange{User: &ada}), store.ErrStale)

		next := ada
		next.Version, next.PasswordHash = 2, "hash"
		session := access.NewCredential(access.Session, "session", ada.Name, f.now, time.Hour)
		change := store.PeopleChange{User: &next, Revoke: []string{link.ID, "gone"}, Issue: []access.Credential{session}}
		f.refused(f.store.ChangePeople(f.ctx, change), store.ErrStale)
		f.wantAccount(ada, link)

		change.Revoke = []string{link.ID}
		errs := together(4, func(int) error { return f.store.ChangePeople(f.ctx, change) })
		f.equal("refusals of one change made four times", len(slices.DeleteFunc(errs, func(err error) bool { return err == nil })), 3)
		f.wantAccount(next, session)

		next.Version++
		f.ok(f.store.ChangePeople(f.ctx, store.PeopleChange{User: &next, Delete: true, Revoke: []string{session.ID}}))
		for _, key := range append([]string{ada.Name, session.ID}, unstorableText...) {
			f.refused(errorOf(f.store.User(f.ctx, key)), fleet.ErrNotFound)
			f.refused(errorOf(f.store.Credential(f.ctx, key)), fleet.ErrNotFound)
		}
	},

	"UsersPageByNameAndOnlyExpiredCredentialsArePruned": func(f *fixture) {
		for _, name := range []string{"b", "a.b", "a"} {
			f.ok(f.store.ChangePeople(f.ctx, store.PeopleChange{User: &access.User{ID: name, Name: name, Version: 1}}))
		}
		f.equal("the user after a", must(f.store.ListUsers(f.ctx, "a", 1))(f), []access.User{{ID: "a.b", Name: "a.b", Version: 1}})

		lasting := access.NewCredential(access.Token, "lasting", "", f.now, 0)
		fresh := access.NewCredential(access.Session, "fresh", "a", f.now, 2*time.Hour)
		f.ok(f.store.ChangePeople(f.ctx, store.PeopleChange{Issue: []access.Credential{
			lasting, fresh, access.NewCredential(access.Token, "expired", "a", f.now, time.Minute), access.NewCredential(access.Session, "other", "a.b", f.now, 0),
		}}))
		f.ok(f.store.PruneCredentials(f.ctx, f.now.Add(time.Hour)))
		f.wantAccount(access.User{ID: "a", Name: "a", Version: 1}, fresh)
		f.equal("tokens", must(f.store.Tokens(f.ctx))(f), []access.Credential{lasting})
	},

	"AuditEntryIsWrittenOnceAndOnlyWithItsChange": func(f *fixture) {
		by := func(user, action string) access.AuditEntry { return access.AuditEntry{User: user, Action: action} }
		save := store.PeopleChange{User: &access.User{ID: "1", Name: "cy", Version: 1}}
		ctx := store.WithAudit(f.ctx, by("ada", "invite"))
		f.refused(f.store.ChangePeople(ctx, store.PeopleChange{Revoke: []string{"gone"}}), store.ErrStale)
		f.ok(f.store.ChangePeople(store.Unaudited(ctx), store.PeopleChange{}))
		f.equal("the log before a change", f.auditedActions(store.AuditQuery{}), []string{})

		f.ok(f.store.ChangePeople(ctx, save))
		f.ok(f.store.ChangePeople(ctx, store.PeopleChange{}))
		f.ok(f.store.SaveInstance(store.WithAudit(f.ctx, by("ad", "register")), job.Instance{Namespace: "n", Address: "h:1", ExpiresAt: f.now}))
		f.ok(f.store.WriteAudit(store.WithAudit(f.ctx, by("ada", "rebalance"))))
		f.equal("the log", f.auditedActions(store.AuditQuery{}), []string{"rebalance", "register", "invite"})
		f.equal("one user's", f.auditedActions(store.AuditQuery{User: "ad"}), []string{"register"})
		newest := must(f.store.ListAudit(f.ctx, store.AuditQuery{Limit: 1}))(f)
		f.equal("the next page", f.auditedActions(store.AuditQuery{User: "ada", Before: newest[0].Seq}), []string{"invite"})

		f.ok(f.store.PruneAudit(f.ctx, newest[0].At))
		f.equal("after pruning", f.auditedActions(store.AuditQuery{User: "ada"}), []string{"rebalance"})
	},
}

func (f *fixture) wantAccount(want access.User, credentials ...access.Credential) {
	f.Helper()
	f.equal("user", must(f.store.User(f.ctx, want.Name))(f), want)
	f.equal("credentials", must(f.store.CredentialsOf(f.ctx, want.Name))(f), credentials)
}

func (f *fixture) auditedActions(query store.AuditQuery) (actions []string) {
	f.Helper()
	query.Limit = 10
	entries := must(f.store.ListAudit(f.ctx, query))(f)
	for _, entry := range entries {
		actions = append(actions, entry.Action)
	}
	return actions
}
