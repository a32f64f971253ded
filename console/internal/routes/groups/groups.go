// Package groups has the routes of saved queries, and those that help to write a query.
package groups

import (
	"context"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/query"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/service/groups"
)

type routes struct{ *groups.Service }

// Add adds the routes of groups and of queries.
func Add(a *rest.API, all *service.All) {
	r := routes{all.Groups}
	rest.Add(a, groups.MayRead, "GET /groups", "List groups of devices", r.list)
	rest.Add(a, groups.MayRead, "GET /groups/{name}", "Get a group of devices", rest.Shown(r.get, show))
	rest.Add(a, groups.MayEdit, "PUT /groups/{name}", "Save a group of devices", rest.Shown(r.put, show), rest.Conditional)
	rest.AddAction(a, groups.MayEdit, "DELETE /groups/{name}", "Delete a group of devices", r.delete, rest.Conditional)

	rest.Add(a, groups.MayRead, "GET /query-fields", "List the names that a query may use", rest.ShortList(r.Fields, showField))
	rest.Add(a, groups.MayRead, "POST /targets/count", "Count the devices of a target",
		rest.Shown(rest.WithBody[api.Target](r.Count), func(c groups.Count) api.TargetCount { return api.TargetCount(c) }), rest.Limited(true))
}

func show(g groups.Status) api.DeviceGroup {
	return api.DeviceGroup{
		Name: g.Name, GroupDefinition: api.GroupDefinition{Where: g.Where, Description: g.Description},
		Devices: g.Devices, UpdatedAt: g.UpdatedAt, UpdatedBy: g.UpdatedBy, Versioned: api.VersionOf(&g.Group),
		UsedBy: api.Each(g.UsedBy, func(u groups.Use) api.GroupUse { return api.GroupUse{Kind: u.Kind, Name: u.Name, ID: u.ID} }),
	}
}

var kindNames = map[query.Kind]string{query.Text: "text", query.Number: "number", query.Bool: "flag", query.Time: "time"}

func showField(f registry.KnownField) api.QueryField {
	if f.Field == query.Tags {
		return api.QueryField{Name: f.String(), Kind: "list"}
	}
	return api.QueryField{Name: f.String(), Kind: kindNames[f.Kind]}
}

func (r routes) list(ctx context.Context, by access.Caller, in *rest.Paging) (api.Page[api.DeviceGroup], error) {
	found, err := r.List(ctx, by, in.Cursor, in.Limit+1)
	return rest.KeyedPage(*in, found, func(g groups.Status) string { return g.Name }, show), err
}

type named struct {
	Name string `path:"name"`
}

func (r routes) get(ctx context.Context, by access.Caller, in *named) (groups.Status, error) {
	return r.Group(ctx, by, in.Name)
}

func (r routes) delete(ctx context.Context, by access.Caller, in *named) error {
	return r.Delete(ctx, by, in.Name)
}

type definition struct {
	Name string `path:"name"`
	Body api.GroupDefinition
}

func (r routes) put(ctx context.Context, by access.Caller, in *definition) (groups.Status, error) {
	return r.Put(ctx, by, in.Name, groups.Definition(in.Body))
}
