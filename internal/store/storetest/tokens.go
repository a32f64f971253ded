package storetest

import "github.com/kingfleet/kingfleet/internal/fleet"

var tokenPromises = promises{
	"TokenTakesThePlaceOfOneWithItsName": func(f *fixture) {
		saved := []fleet.Token{
			{Name: "admin", Hash: fleet.HashKey("old")},
			{Name: "admin", Hash: fleet.HashKey("new"), CreatedAt: f.now},
			{Name: "billing", Hash: fleet.HashKey("other"), CreatedAt: f.now},
		}
		for _, token := range saved {
			f.ok(f.store.SaveToken(f.ctx, token))
		}
		tokens, err := f.store.Tokens(f.ctx)
		f.ok(err)
		f.equal("tokens", tokens, saved[1:])
	},
}
