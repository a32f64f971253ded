package job

import (
	"slices"
	"testing"
)

func TestAScriptUsesTheGroupsThatItNames(t *testing.T) {
	for script, want := range map[string]bool{
		`fleet.Group("pilot").Count()`:                           true,
		"fleet.Where(`online and group(\"pilot\")`)":             true,
		`fleet.Where("not group(\"pilot\")")`:                    true,
		`for _, g := range []string{"pilot"} { fleet.Group(g) }`: true,
		`fleet.Tag("pilot").Count()`:                             false,
		`fleet.Group("pilots").Count()`:                          false,
	} {
		if groups := (Spec{Script: script}).DeviceGroups(); slices.Contains(groups, "pilot") != want {
			t.Errorf("%s uses %q", script, groups)
		}
	}
}
