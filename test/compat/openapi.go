package compat

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

type (
	document struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]*schema }
	}
	operation struct {
		OperationID string
		Security    []map[string]any
		Parameters  []struct {
			Name, In string
			Required bool
			Schema   *schema
		}
		RequestBody payload
		Responses   map[string]payload
	}
	payload struct {
		Required bool
		Headers  map[string]any
		Content  map[string]struct{ Schema *schema }
	}
	schema struct {
		Ref                          string `json:"$ref"`
		Type                         any    // a name, or a list of them
		Format, Pattern              string
		Default                      any
		Enum                         []any
		Properties                   map[string]*schema
		AdditionalProperties         json.RawMessage // a schema, or a boolean
		Required                     []string
		Items                        *schema
		OneOf, AnyOf, AllOf          []*schema
		Maximum, MaxLength, MaxItems *float64
		Minimum, MinLength, MinItems *float64
	}
)

// FromOpenAPI reads an OpenAPI 3.1 document. It follows references, so a schema's name is no promise.
func FromOpenAPI(text []byte) (Surface, error) {
	var doc document
	if err := json.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	s := Surface{}
	request := schemaWalk{Surface: s, named: doc.Components.Schemas, sent: true}
	response := schemaWalk{Surface: s, named: doc.Components.Schemas}
	for route, operations := range doc.Paths {
		for method, op := range operations {
			subject := strings.ToUpper(method) + " " + route
			s.Offer(subject, "is %s", op.OperationID)
			if !slices.ContainsFunc(op.Security, func(schemes map[string]any) bool { return len(schemes) == 0 }) {
				s.Demand(subject, "credentials")
			}
			for _, p := range op.Parameters {
				request.visit(subject+" "+p.In+" "+p.Name, p.Schema)
				if p.Required {
					s.Demand(subject, p.In+" "+p.Name)
				}
			}
			if op.RequestBody.Required {
				s.Demand(subject, "a body")
			}
			request.visitPayload(subject+" body", op.RequestBody)
			for status, answer := range op.Responses {
				s.Offer(subject, "answers %s", status)
				response.visitPayload(subject+" "+status, answer)
			}
		}
	}
	return s, nil
}

// A schemaWalk notes the facts of a value that callers either send or receive.
type schemaWalk struct {
	Surface
	named map[string]*schema
	sent  bool
	open  []string // the references being followed, as a schema may contain itself
}

func (w schemaWalk) visitPayload(subject string, p payload) {
	for name := range p.Headers {
		w.Offer(subject, "has the header %s", name)
	}
	for mediaType, content := range p.Content {
		w.visit(subject+" "+mediaType+" $", content.Schema)
	}
}

func (w schemaWalk) visit(subject string, s *schema) {
	w.Offer(subject, "exists")
	if s == nil || slices.Contains(w.open, s.Ref) {
		return
	}
	if s.Ref != "" {
		w.open = append(w.open, s.Ref)
		w.visit(subject, w.named[path.Base(s.Ref)])
	}
	for _, part := range slices.Concat(s.OneOf, s.AnyOf, s.AllOf) {
		w.visit(subject, part)
	}
	for name, property := range s.Properties {
		w.visit(subject+"."+name, property)
	}
	if s.Items != nil {
		w.visit(subject+"[]", s.Items)
	}
	if values := new(schema); json.Unmarshal(s.AdditionalProperties, values) == nil {
		w.visit(subject+".*", values)
	}
	for _, value := range s.Enum {
		w.Offer(subject, "may be %v", value)
	}
	if s.Format != "" {
		w.Offer(subject, "has the format %s", s.Format)
	}
	if w.sent {
		w.noteSent(subject, s)
	} else {
		w.noteReceived(subject, s)
	}
}

func (w schemaWalk) noteSent(subject string, s *schema) {
	for _, name := range s.types() {
		w.Offer(subject, "takes %s", name)
		if name != "null" {
			w.Demand(subject, "a stated type")
		}
	}
	if s.Default != nil {
		w.Offer(subject, "defaults to %v", s.Default)
	}
	for _, name := range s.Required {
		w.Demand(subject, "the field "+name)
	}
	if s.Enum != nil {
		w.Demand(subject, "a listed value")
	}
	if s.Pattern != "" {
		w.Demand(subject, "the pattern "+s.Pattern)
	}
	for name, most := range map[string]*float64{"maximum": s.Maximum, "maxLength": s.MaxLength, "maxItems": s.MaxItems} {
		if most != nil {
			w.bound(subject, name, *most)
		}
	}
	for name, least := range map[string]*float64{"minimum": s.Minimum, "minLength": s.MinLength, "minItems": s.MinItems} {
		if least != nil {
			w.bound(subject, name, -*least)
		}
	}
}

func (w schemaWalk) noteReceived(subject string, s *schema) {
	for _, name := range s.types() {
		w.Demand(subject, "handling "+name)
		if name != "null" {
			w.Offer(subject, "is %s", name)
		}
	}
	for _, name := range s.Required {
		w.Offer(subject, "always has %s", name)
	}
}

func (s *schema) types() (names []string) {
	list, several := s.Type.([]any)
	if !several && s.Type != nil {
		list = []any{s.Type}
	}
	for _, name := range list {
		names = append(names, fmt.Sprint(name))
	}
	return names
}
