package device

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/fleettest"
)

func TestDeviceIDIsSafeInATopicAndAPath(t *testing.T) {
	for id, advice := range map[string]string{
		"000123": "", "A.b_c:d-9": "", strings.Repeat("a", 128): "",
		"": "is empty", strings.Repeat("a", 129): "the most is 128",
		"a/b": "use only", "a+": "use only", "#": "use only", "..": "use only", "-a": "use only", "a\n": "use only", "é": "use only",
	} {
		fleettest.WantVerdict(t, id, ValidateID(id), advice)
	}
}

func TestBadEnrollmentIsRefusedWithItsFix(t *testing.T) {
	manyTags, manyAttributes := []string{}, map[string]string{}
	for i := range 65 {
		manyTags, manyAttributes[fmt.Sprint(i)] = append(manyTags, fmt.Sprint(i)), "x"
	}
	for advice, edit := range map[string]ProfileEdit{
		"":                        {HousingUnit: new(strings.Repeat("é", 128)), RatedKW: new(3.6)},
		"129 characters":          {Neighborhood: new(strings.Repeat("é", 129))},
		"save it as UTF-8":        {Feeder: new("\xe9")},
		"rated_kw is NaN":         {RatedKW: new(math.NaN())},
		"rated_kw is -1":          {RatedKW: new(-1.0)},
		"a tag is empty":          {Tags: &[]string{""}},
		"65 tags":                 {Tags: &manyTags},
		"65 attributes":           {Attributes: manyAttributes},
		"attribute has no name":   {Attributes: map[string]string{"": "x"}},
		`model is "\x00"; remove`: {Attributes: map[string]string{"model": "\x00"}},
	} {
		fleettest.WantVerdict(t, advice, Enrollment{ID: "ac-1", ProfileEdit: edit}.Validate(), advice)
	}
}

func TestEditChangesOnlyWhatItSets(t *testing.T) {
	original := func() Profile {
		return Profile{Feeder: "north", RatedKW: 3.6, Exempt: true, Tags: []string{"a"}, Attributes: map[string]string{"kept": "1", "gone": "2"}}
	}
	edit := ProfileEdit{RatedKW: new(3.6), Exempt: new(false), Tags: &[]string{"c", "b", "c"}, Attributes: map[string]string{"gone": "", "new": "3"}}
	before := original()
	got, changed := edit.Apply(before)

	want := Profile{Feeder: "north", RatedKW: 3.6, Tags: []string{"b", "c"}, Attributes: map[string]string{"kept": "1", "new": "3"}}
	if diff := cmp.Diff(want, got) + cmp.Diff(original(), before); diff != "" {
		t.Error(diff)
	}
	if !slices.Equal(changed, []string{"exempt", "tags", "attributes"}) {
		t.Errorf("changed %v", changed)
	}
	if _, again := edit.Apply(got); len(again) > 0 {
		t.Errorf("the same edit changed %v again", again)
	}
}

func TestSlotsNeverMove(t *testing.T) {
	// CRC-32's check value, for these nine digits, is 0xCBF43926.
	if got := fleet.SlotOf("123456789"); got != 0xCBF43926%fleet.SlotCount {
		t.Errorf("got slot %d; stored data depends on this hash", got)
	}
}
