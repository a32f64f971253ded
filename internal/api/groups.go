package api

import (
	"context"
	"iter"
	"time"
)

// A GroupDefinition is what people say of a group.
type GroupDefinition struct {
	Where       string `json:"where" doc:"A query, such as attributes.model == \"X200\"."`
	Description string `json:"description,omitempty"`
}

// A DeviceGroup is a saved query.
type DeviceGroup struct {
	Name string `json:"name"`
	GroupDefinition
	Devices   *int       `json:"devices,omitempty" doc:"How many match now. It is absent if counting took too long."`
	UsedBy    []GroupUse `json:"used_by,omitempty" doc:"What keeps it from being deleted. Only a GET of one group has this."`
	UpdatedAt time.Time  `json:"updated_at"`
	UpdatedBy string     `json:"updated_by"`
	Versioned
}

// A GroupUse is something whose target has a group.
type GroupUse struct {
	Kind string `json:"kind" doc:"Such as job, event, group or configuration."`
	Name string `json:"name"`
	ID   string `json:"id,omitempty"`
}

// A TargetCount says how many devices a target picks now.
type TargetCount struct {
	Devices     int `json:"devices"`
	Online      int `json:"online"`
	Exempt      int `json:"exempt"`
	Deactivated int `json:"deactivated" doc:"These are among the devices, and are sent nothing."`
}

// A QueryField is a name that a query may use.
type QueryField struct {
	Name string `json:"name" doc:"As a query spells it."`
	Kind string `json:"kind" enum:"text,number,flag,time,list" doc:"Attributes and reported values are text, which a number compares as a number."`
}

// A Breakdown counts some devices by one field or two, the largest share first.
type Breakdown struct {
	Page[DeviceShare]
	Total int `json:"total" doc:"The devices in all. One counts in a share for each of its tags."`
}

// A DeviceShare is the devices that have the same values.
type DeviceShare struct {
	Values  []*string `json:"values" doc:"One for each field; null for devices that lack it."`
	Devices int       `json:"devices"`
	Where   string    `json:"where" doc:"The query that picks them from among the total."`
}

// Breakdown yields the shares of the devices that a filter picks.
func (c *Client) Breakdown(ctx context.Context, f DeviceFilter, by []string) iter.Seq2[DeviceShare, error] {
	query := f.query()
	query["by"] = by
	return List[DeviceShare](ctx, c, "/breakdown", query)
}
