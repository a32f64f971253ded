package fleet

import (
	"cmp"
	"regexp"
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

// Uses returns the names of the groups that g's query has.
func (g Group) Uses() []string { return Target{Where: &g.Where}.Groups() }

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
