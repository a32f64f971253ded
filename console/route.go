package console

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/danielgtaylor/huma/v2/casing"

	"github.com/kingfleet/kingfleet/internal/api"
)

const (
	maxBodyBytes    = 1 << 20
	bodyReadTimeout = 30 * time.Second
	openAPIPath     = api.Root + "/openapi.json"
)

// huma takes these settings only as globals.
func init() {
	huma.ValidateStrictCasing = true
	huma.DefaultArrayNullable = false
	huma.NewError = malformedRequest
}

// newAPI leaves out huma's defaults: a docs page that loads from the web, and $schema links.
func newAPI(mux *http.ServeMux) huma.API {
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decodeBody}
	return humago.New(mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI:  "3.1.0",
			Info:     &huma.Info{Title: "Kingfleet", Version: "1"},
			Security: []map[string][]string{{"token": {}}, {"session": {}}},
			Components: &huma.Components{
				SecuritySchemes: map[string]*huma.SecurityScheme{
					"token":   {Type: "http", Scheme: "bearer"},
					"session": {Type: "apiKey", In: "cookie", Name: plainCookieName},
				},
			},
		},
		Formats:                      map[string]huma.Format{"application/json": format, "json": format},
		DefaultFormat:                "application/json",
		RejectUnknownQueryParameters: true,
	})
}

// route adds a JSON route, such as "GET /devices/{id}", under api.Root, for those
// whom routeRules names. huma fills and checks the input I by its tags, and documents both types.
func route[I, O any](s *server, pattern string, status int, summary string, handle func(context.Context, *I) (O, error)) {
	handle = boundPage(pattern, handle)
	register(s, operation(pattern, status, summary), func(ctx context.Context, in *I) (*struct{ Body O }, error) {
		body, err := handle(ctx, in)
		return &struct{ Body O }{body}, err
	})
}

// register is route for an answer that is not a JSON body alone.
func register[I, O any](s *server, op huma.Operation, handle func(context.Context, *I) (*O, error)) {
	rule := ruleFor(&op)
	op.Description = strings.TrimSpace(op.Description + " For " + rule.String() + ".")
	if rule.public {
		op.Security = []map[string][]string{{}}
	}
	huma.Register(s.api, op, func(ctx context.Context, in *I) (*O, error) {
		auditBody(ctx, &op, in)
		out, err := handle(ctx, in)
		if err != nil {
			return nil, s.problem(ctx, op.OperationID, err)
		}
		return out, nil
	})
}

func operation(pattern string, status int, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	collection, _, _ := strings.Cut(path[1:], "/")
	return huma.Operation{
		OperationID:     casing.Kebab(strings.ReplaceAll(summary, "'", "")),
		Method:          method,
		Path:            api.Root + path,
		Summary:         summary,
		Tags:            []string{collection},
		DefaultStatus:   status,
		MaxBodyBytes:    maxBodyBytes,
		BodyReadTimeout: bodyReadTimeout,
	}
}

// byID is the input of a route that takes only the id in its path.
type byID struct {
	ID string `path:"id"`
}
