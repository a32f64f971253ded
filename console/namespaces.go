package console

import (
	"context"
	"net/http"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

func (s *server) namespaceRoutes() {
	route(s, "GET /namespaces", http.StatusOK, "List namespaces", s.listNamespaces)
	route(s, "PUT /namespaces/{name}/instances/{address}", http.StatusOK, "Register an instance for 30 seconds", s.registerInstance)
	register(s, operation("DELETE /namespaces/{name}/instances/{address}", http.StatusNoContent, "Withdraw an instance"), s.withdrawInstance)
}

func (s *server) listNamespaces(ctx context.Context, in *Paging) (api.Page[api.Namespace], error) {
	instances, err := s.Scheduling.Namespaces.Instances(ctx)
	if err != nil {
		return api.Page[api.Namespace]{}, err
	}
	var all []api.Namespace
	for _, instance := range instances {
		if len(all) == 0 || all[len(all)-1].Name != instance.Namespace {
			all = append(all, api.Namespace{Name: instance.Namespace})
		}
		last := &all[len(all)-1]
		last.Instances = append(last.Instances, instance)
	}
	return slicePage(*in, all)
}

type instancePath struct {
	Name    string `path:"name"`
	Address string `path:"address" doc:"host:port"`
}

func (s *server) registerInstance(ctx context.Context, in *instancePath) (job.Instance, error) {
	return s.Scheduling.Namespaces.Register(ctx, in.Name, in.Address)
}

func (s *server) withdrawInstance(ctx context.Context, in *instancePath) (*struct{}, error) {
	return nil, s.Scheduling.Namespaces.Withdraw(ctx, in.Name, in.Address)
}
