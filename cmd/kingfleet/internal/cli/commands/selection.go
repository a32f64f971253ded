package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/query"
)

// SelectionFlags pick devices by query. They are slices for the reason that TargetFlags are.
type SelectionFlags struct {
	Where             []string `sep:"none" placeholder:"QUERY" help:"The devices that a query picks, such as 'attributes.model == \"X200\"'."`
	Group             []string `sep:"none" placeholder:"NAME" help:"The devices of a saved query."`
	Except            []string `sep:"none" placeholder:"QUERY" help:"Leave out the devices that a query picks. Each --except flag may be repeated."`
	ExceptDevice      []string `sep:"none" placeholder:"ID" help:"Leave out a device."`
	ExceptHousingUnit []string `sep:"none" placeholder:"ID" help:"Leave out a housing unit."`
	ExceptTag         []string `sep:"none" placeholder:"TAG" help:"Leave out the devices with a tag."`
	ExceptGroup       []string `sep:"none" placeholder:"NAME" help:"Leave out a group."`
}

// Selection joins the exceptions into one query.
func (f SelectionFlags) Selection() (api.Selection, error) {
	if slices.Contains(slices.Concat(f.Where, f.Group, f.Except, f.ExceptDevice, f.ExceptHousingUnit, f.ExceptTag, f.ExceptGroup), "") {
		return api.Selection{}, cli.Usagef("a --where, --group or --except flag is empty; give its value, and check for an unset shell variable")
	}
	if len(f.Where) > 1 || len(f.Group) > 1 {
		return api.Selection{}, cli.Usagef(`--where or --group is given twice; write one query, as in 'online and group("pilot")'`)
	}
	exceptions := slices.Clone(f.Except)
	for _, text := range f.Except { // a part that is not whole could change the meaning of the others
		if _, err := query.Parse(text); err != nil {
			return api.Selection{}, fleet.QueryRefusal("--except", err)
		}
	}
	if ids := api.Each(f.ExceptDevice, strconv.Quote); len(ids) > 0 {
		exceptions = append(exceptions, "id in ["+strings.Join(ids, ", ")+"]")
	}
	if ids := api.Each(f.ExceptHousingUnit, strconv.Quote); len(ids) > 0 {
		exceptions = append(exceptions, "housing_unit in ["+strings.Join(ids, ", ")+"]")
	}
	for _, tag := range f.ExceptTag {
		exceptions = append(exceptions, fmt.Sprintf("%q in tags", tag))
	}
	for _, name := range f.ExceptGroup {
		exceptions = append(exceptions, fmt.Sprintf("group(%q)", name))
	}
	return api.Selection{Where: cmp.Or(f.Where...), Group: cmp.Or(f.Group...), Except: strings.Join(exceptions, " or ")}, nil
}
