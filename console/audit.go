package console

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	maxAuditedPath  = 512
	maxAuditedValue = 1024
	valueNotKept    = "(not kept)"
)

// auditedFields are the fields of a body whose values go in the log. Any other,
// one that is added tomorrow included, might hold a secret.
var auditedFields = []string{
	"id", "name", "kind", "role", "rights", "disabled",
	"housing_unit", "neighborhood", "feeder", "rated_kw", "exempt", "tags", "gateway", "overlap",
	"target", "priority", "ttl", "starts_at", "ends_at", "for", "replace_key", "rollout", "target_c", "mode",
	"reduce_kw", "ceiling_c", "precool", "restore", "control_percent",
	"group", "cron", "zone", "paused", "version",
}

func (s *server) auditRoutes() {
	route(s, "GET /audit", http.StatusOK, "List the audit log", s.listAudit)
}

// audited gives a request the entry that the store writes with its change, if it makes one.
func audited(ctx context.Context, r *http.Request, op *huma.Operation) context.Context {
	if op.Method == http.MethodGet && op.Path != api.Root+backupPath { // a backup changes nothing, but takes everything
		return ctx
	}
	credential := caller(ctx).Credential
	return store.WithAudit(ctx, access.AuditEntry{
		User:    credential.User,
		Token:   credential.Name,
		Address: addressOf(r).String(),
		Action:  op.OperationID,
		Request: op.Method + " " + fleet.Printable(strings.TrimPrefix(r.URL.Path, api.Root), maxAuditedPath),
	})
}

// auditBody notes the fields of a route's input. Those of an open route are all credentials.
func auditBody(ctx context.Context, op *huma.Operation, input any) {
	audit, body := store.AuditOf(ctx), reflect.ValueOf(input).Elem().FieldByName("Body")
	if audit == nil || !body.IsValid() || ruleFor(op).public {
		return
	}
	var fields map[string]json.RawMessage
	encoded, _ := json.Marshal(body.Interface()) // it was decoded a moment ago
	_ = json.Unmarshal(encoded, &fields)         // a body that is no object has no fields
	for name, value := range fields {
		if slices.Contains(auditedFields, name) && len(value) <= maxAuditedValue {
			audit.Note(name, value)
		} else {
			audit.Note(name, valueNotKept)
		}
	}
}

type auditQuery struct {
	User string `query:"user" maxLength:"128"`
	Paging
}

func (s *server) listAudit(ctx context.Context, in *auditQuery) (page api.Page[access.AuditEntry], err error) {
	before, err := in.position()
	if err != nil {
		return page, err
	}
	entries, err := s.Store.ListAudit(ctx, store.AuditQuery{Before: before, Limit: in.Limit + 1, User: strings.ToLower(in.User)})
	if len(entries) > in.Limit {
		entries, page.Next = entries[:in.Limit], cursorAt(entries[in.Limit-1].Seq)
	}
	page.Items = append([]access.AuditEntry{}, entries...)
	return page, err
}
