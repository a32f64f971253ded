package rest

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// ID is the input of a route that takes only the id in its path.
type ID struct {
	ID string `path:"id"`
}

// A Body is the input of a route that takes only that.
type Body[B any] struct{ Body B }

// An Edit is the input of a route that takes an id and a body.
type Edit[B any] struct {
	ID   string `path:"id"`
	Body B
}

// Plain makes a handler of a service's method that takes only the caller.
func Plain[O any](method func(context.Context, access.Caller) (O, error)) Handler[struct{}, O] {
	return func(ctx context.Context, by access.Caller, _ *struct{}) (O, error) { return method(ctx, by) }
}

// WithID makes a handler of a method that takes the id in the path.
func WithID[O any](method func(context.Context, access.Caller, string) (O, error)) Handler[ID, O] {
	return func(ctx context.Context, by access.Caller, in *ID) (O, error) { return method(ctx, by, in.ID) }
}

// WithBody makes a handler of a method that takes the body, as the server's own type.
func WithBody[B interface{ Model() M }, M, O any](method func(context.Context, access.Caller, M) (O, error)) Handler[Body[B], O] {
	return func(ctx context.Context, by access.Caller, in *Body[B]) (O, error) {
		return method(ctx, by, in.Body.Model())
	}
}

// WithIDAnd makes a handler of a method that takes the id in the path, and a value that is fixed for the route.
func WithIDAnd[V, O any](method func(context.Context, access.Caller, string, V) (O, error), value V) Handler[ID, O] {
	return func(ctx context.Context, by access.Caller, in *ID) (O, error) { return method(ctx, by, in.ID, value) }
}

// Shown turns what a handler returns, unless it fails, into what the API shows of that.
func Shown[I, R, O any](handle Handler[I, R], show func(R) O) Handler[I, O] {
	return func(ctx context.Context, by access.Caller, in *I) (shown O, err error) {
		result, err := handle(ctx, by, in)
		if err != nil {
			return shown, err
		}
		return show(result), nil
	}
}

// Optional turns a zero value into nil, which JSON shows as null.
func Optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
