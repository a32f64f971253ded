package rest

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"
)

// checkSelection refuses a URL from which huma would drop a condition, and so list too many devices.
func (a *API) checkSelection(ctx huma.Context, next func(huma.Context)) {
	parameters, err := url.ParseQuery(ctx.URL().RawQuery)
	fault := ""
	if escape, ok := errors.AsType[url.EscapeError](err); ok {
		fault = fmt.Sprintf("the URL has %q; write a percent sign as %%25", string(escape))
	}
	for _, name := range []string{"where", "group", "except"} {
		if len(parameters[name]) > 1 {
			fault = name + " is given twice, and only one could count; give it once"
		}
	}
	if fault == "" {
		next(ctx)
		return
	}
	_ = huma.WriteErr(a.huma, ctx, http.StatusUnprocessableEntity, fault) // fails only if the caller has gone
}
