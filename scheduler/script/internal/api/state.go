package api

import (
	"time"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

func statePackage() map[string]any {
	load := func(key string) []byte { return call[wire.Value]("State", key).JSON }
	entry := func(key string) Params { return Params{key: decode[any](load(key))} }
	return map[string]any{
		"Get":    func(key string) any { return entry(key)[key] },
		"Has":    func(key string) bool { return entry(key).Has(key) },
		"String": func(key string, otherwise ...string) string { return entry(key).String(key, otherwise...) },
		"Float":  func(key string, otherwise ...float64) float64 { return entry(key).Float(key, otherwise...) },
		"Int":    func(key string, otherwise ...int) int { return entry(key).Int(key, otherwise...) },
		"Bool":   func(key string, otherwise ...bool) bool { return entry(key).Bool(key, otherwise...) },
		"Time":   func(key string, otherwise ...time.Time) time.Time { return entry(key).Time(key, otherwise...) },
		"Decode": func(key string, destination any) bool {
			text := load(key)
			if text != nil {
				decodeInto(text, destination)
			}
			return text != nil
		},
		"Set": func(key string, value any) {
			call[wire.Nothing]("SetState", wire.Entry{Key: key, Value: wire.Value{JSON: encode(value)}})
		},
		"Delete": func(key string) { call[wire.Nothing]("SetState", wire.Entry{Key: key}) },
	}
}
