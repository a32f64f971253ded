package console

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestNoStructIsBothStoredAndShown(t *testing.T) {
	shown, stored := typeSet{}, typeSet{}
	schemas := New(Config{Services: &service.All{}, Metrics: http.NotFoundHandler()}).(*server).api.OpenAPI().Components.Schemas
	for name := range schemas.Map() {
		shown.add(schemas.TypeFromRef("#/components/schemas/" + name))
	}
	for method := range reflect.TypeFor[*store.Store]().Methods() {
		stored.add(method.Type)
	}
	stored.add(reflect.TypeFor[store.Telemetry]())
	if !shown[reflect.TypeFor[api.Timing]()] || !stored[reflect.TypeFor[fleet.Target]()] || !stored[reflect.TypeFor[reading.Measure]()] {
		t.Fatal("the walk does not reach nested types")
	}
	for record := range stored {
		if record.Kind() != reflect.Struct || !strings.Contains(record.PkgPath(), "kingfleet") {
			continue
		}
		if shown[record] {
			t.Errorf("%v is stored, and in the API; give package api a type of its own", record)
		}
		for field := range record.Fields() {
			if field.Tag.Get("doc")+field.Tag.Get("enum") != "" {
				t.Errorf("%v is stored, but its %s has the API's tags", record, field.Name)
			}
		}
	}
}

type typeSet map[reflect.Type]bool

// add adds a type, and all that it holds, takes or returns.
func (s typeSet) add(t reflect.Type) {
	if s[t] {
		return
	}
	s[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		s.add(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			s.add(field.Type)
		}
	case reflect.Interface:
		for method := range t.Methods() {
			s.add(method.Type)
		}
	case reflect.Func:
		for in := range t.Ins() {
			s.add(in)
		}
		for out := range t.Outs() {
			s.add(out)
		}
	}
}
