package outbound

import (
	"net/url"
	"testing"
)

func FuzzNamespacePathCannotChangeTheHost(f *testing.F) {
	for _, seed := range []string{"billing/rates/now?a=b#c", "billing?@other", "billing//other/", "https://host:8/x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		to, err := parseAddress(text)
		if err != nil || to.namespace == "" {
			return
		}
		const instance = "instance:80"
		if u, err := url.Parse(to.on(instance)); err == nil && (u.Host != instance || u.User != nil) {
			t.Errorf("it leads to %s", u)
		}
	})
}
