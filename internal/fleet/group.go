package fleet

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/etag"
	"github.com/kingfleet/kingfleet/internal/fleet/query"
)

const (
	// MaxGroups bounds those of a fleet, and MaxGroupDepth how deeply one may be defined by others.
	MaxGroups     = 1000
	MaxGroupDepth = 8

	maxGroupDescription = 500
)

// A Group is a saved query. Its members are the devices that match at the moment.
type Group struct {
	Name        string    `json:"name"`
	Where       string    `json:"where"`
	Description string    `json:"description,omitempty"`
	Uses        []string  `json:"uses,omitempty"` // the groups in its query, so that no transaction waits for parsing
	UpdatedAt   time.Time `json:"updated_at"`
	UpdatedBy   string    `json:"updated_by"`
}

// Validate reports the first fault in g by itself.
func (g Group) Validate() error {
	_, err := query.Parse(g.Where)
	return cmp.Or(ValidateGroupName(g.Name), QueryRefusal("where", err), ValidateText("description", g.Description, maxGroupDescription))
}

// Editable returns what people can change of the group.
func (g *Group) Editable() etag.State {
	return etag.State{Subject: "group " + g.Name, Fields: map[string]any{"where": g.Where, "description": g.Description}}
}

// Groups are all of a fleet's, by name.
type Groups map[string]Group

// Above returns a name, and those of the groups that are defined by it, however indirectly.
func (gs Groups) Above(name string) map[string]bool {
	above := map[string]bool{name: true}
	for range MaxGroupDepth {
		for _, g := range gs {
			if slices.ContainsFunc(g.Uses, func(used string) bool { return above[used] }) {
				above[g.Name] = true
			}
		}
	}
	return above
}

// Validate refuses too many groups, and any that is defined by a missing one, by itself, or too deeply.
func (gs Groups) Validate() error {
	if len(gs) > MaxGroups {
		return Invalidf("there are %d groups, which is the most; delete one first", MaxGroups)
	}
	depths := make(map[string]int)
	for _, name := range slices.Sorted(maps.Keys(gs)) {
		if err := gs.measure(depths, []string{name}); err != nil {
			return err
		}
	}
	return nil
}

// measure enters the depth of the last group of a path, in which each uses the next.
func (gs Groups) measure(depths map[string]int, path []string) error {
	name := path[len(path)-1]
	group, exists := gs[name]
	switch first := slices.Index(path, name); {
	case !exists:
		return Invalidf("%v", NoSuchGroup(name))
	case first < len(path)-1:
		return Invalidf("a group cannot be defined by itself: %s; take one out of another's query", strings.Join(path[first:], " uses "))
	case depths[name] > 0:
		return nil
	}
	depth := 1
	for _, used := range group.Uses {
		if err := gs.measure(depths, append(path, used)); err != nil {
			return err
		}
		depth = max(depth, depths[used]+1)
	}
	if depths[name] = depth; depth > MaxGroupDepth {
		return Invalidf("group %s would be defined through more than %d levels of groups; write out one of their queries", name, MaxGroupDepth)
	}
	return nil
}

var groupName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// ValidateGroupName accepts only names that are safe as a path segment.
func ValidateGroupName(name string) error {
	if !groupName.MatchString(name) {
		return Invalidf("a group's name is %.80q; use up to 64 of A-Z a-z 0-9 . _ - and begin with a letter or digit", name)
	}
	return nil
}

// NoSuchGroup refuses a name that no group has.
func NoSuchGroup(name string) error {
	return NotFoundf("there is no group %.80q; check the name against the list of groups", name)
}
