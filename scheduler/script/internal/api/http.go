package api

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

func httpPackage() map[string]any {
	symbols := map[string]any{"Request": (*Request)(nil), "Response": (*Response)(nil)}
	for _, name := range []string{"Get", "Post", "Put", "Patch", "Delete", "Head"} {
		symbols[name] = func(url string) Request {
			return Request{wire.HTTPCall{Method: strings.ToUpper(name), URL: url, Header: http.Header{}}}
		}
	}
	return symbols
}

// A Request is an HTTP call in the making. Each option returns a changed copy.
type Request struct{ call wire.HTTPCall }

// Header sets a header.
func (r Request) Header(name, value string) Request {
	r.call.Header = r.call.Header.Clone()
	r.call.Header.Set(name, value)
	return r
}

// Query adds a parameter to the URL, escaped.
func (r Request) Query(name string, value any) Request {
	separator := "?"
	if r.call.URL, _, _ = strings.Cut(r.call.URL, "#"); strings.Contains(r.call.URL, "?") {
		separator = "&"
	}
	r.call.URL += separator + url.Values{name: {Params{name: value}.String(name)}}.Encode()
	return r
}

// JSON sends value as the body.
func (r Request) JSON(value any) Request { return r.Body("application/json", string(encode(value))) }

// Body sends text as the body.
func (r Request) Body(contentType, text string) Request {
	r.call.Body = []byte(text)
	return r.Header("Content-Type", contentType)
}

// Timeout bounds the call.
func (r Request) Timeout(length string) Request {
	r.call.Timeout = duration(length)
	return r
}

// A Response is one answer.
type Response struct {
	Instance string      `json:"instance,omitempty"`
	Status   int         `json:"status"` // 0 if there was no answer
	Header   http.Header `json:"-"`
	Body     string      `json:"body"`
	Err      error       `json:"-"` // nil if the status is 2xx

	withheld bool
}

// Decode reads the body, as JSON, into destination. A call that a test run
// withheld has no body, and leaves destination as it is.
func (r Response) Decode(destination any) {
	if !r.withheld {
		decodeInto([]byte(r.Body), destination)
	}
}

func (r Request) do() (responses []Response, err error) {
	answers, err := try[[]wire.HTTPAnswer]("HTTP", r.call)
	for _, a := range answers {
		response := Response{Instance: a.Instance, Status: a.Status, Header: a.Header, Body: string(a.Body), withheld: a.Withheld}
		if a.Fault != "" {
			response.Err = errors.New(a.Fault)
		}
		responses = append(responses, response)
	}
	return responses, err
}

// Try makes the call. A status that is not 2xx is an error, beside its response.
func (r Request) Try() (Response, error) {
	responses, err := r.do()
	if err != nil {
		return Response{Err: err}, err
	}
	return responses[0], responses[0].Err
}

func (r Request) must() Response {
	response, err := r.Try()
	if err != nil {
		fail("%v", err)
	}
	return response
}

// Send makes the call, and returns the body.
func (r Request) Send() string { return r.must().Body }

// Decode makes the call, and reads the body, as JSON, into destination.
func (r Request) Decode(destination any) { r.must().Decode(destination) }

// TryAll calls every instance of a namespace.
func (r Request) TryAll() ([]Response, error) {
	r.call.All = true
	responses, err := r.do()
	for _, response := range responses {
		err = errors.Join(err, response.Err)
	}
	return responses, err
}

// SendAll calls every instance of a namespace, and fails if any of them does.
func (r Request) SendAll() []Response {
	responses, err := r.TryAll()
	if err != nil {
		fail("%v", err)
	}
	return responses
}
