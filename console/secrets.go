package console

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/kingfleet/kingfleet/internal/api"
)

func (s *server) secretRoutes() {
	route(s, "GET /secrets", http.StatusOK, "List the names of secrets", s.listSecrets)
}

// SecretNames lists what scripts may use by name, and leaves the values behind.
func SecretNames(values, databases map[string]string) (names []api.Secret) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		names = append(names, api.Secret{Name: name, Kind: "value"})
	}
	for _, name := range slices.Sorted(maps.Keys(databases)) {
		names = append(names, api.Secret{Name: name, Kind: "database"})
	}
	return names
}

func (s *server) listSecrets(_ context.Context, in *Paging) (api.Page[api.Secret], error) {
	return slicePage(*in, s.Scheduling.Secrets)
}
