package console

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"

	"github.com/kingfleet/kingfleet/internal/api"
)

// maxPageBytes bounds the items of any page, but for its first, so that every page fits the stream.
const maxPageBytes = maxUpdateBytes - 4<<10

// bulkyLists are those whose stored items can be large, and how many of them to read at a time.
// The lists of commands and deliveries bound their own reads in bytes.
var bulkyLists = map[string]int{
	"GET /audit":              250,
	"GET /events":             bulkyStep,
	"GET /jobs":               bulkyStep,
	"GET /jobs/{id}/runs":     bulkyStep,
	"GET /jobs/{id}/versions": bulkyStep,
	"GET /runs":               bulkyStep,
}

const bulkyStep = 50

// A pager is the input of a list, whose output is an api.Page.
type pager interface{ paging() *Paging }

func (p *Paging) paging() *Paging { return p }

// boundPage makes a list end its page before the item that would take it past
// maxPageBytes. It leaves any other route as it is.
func boundPage[I, O any](pattern string, list func(context.Context, *I) (O, error)) func(context.Context, *I) (O, error) {
	if _, ok := any(new(I)).(pager); !ok {
		return list
	}
	step := cmp.Or(bulkyLists[pattern], api.MaxPageSize)
	return func(ctx context.Context, in *I) (O, error) { return fillPage(ctx, in, step, list) }
}

// fillPage joins parts of up to step items into one page.
func fillPage[I, O any](ctx context.Context, in *I, step int, list func(context.Context, *I) (O, error)) (page O, err error) {
	paging := any(in).(pager).paging()
	wanted, room := paging.Limit, maxPageBytes
	items, next := pageFields(&page)
	for paging.Limit = min(step, wanted); ; paging.Limit = min(step, wanted-items.Len()) {
		part, err := list(ctx, in)
		if err != nil {
			return part, err
		}
		found, after := pageFields(&part)
		fitting := countFitting(found, &room)
		if items.Len() == 0 {
			fitting = max(1, fitting)
		}
		if fitting == 0 && found.Len() > 0 {
			return page, nil
		}
		if fitting < found.Len() { // only the list knows the cursor at which the rest begins
			paging.Limit = fitting
			if part, err = list(ctx, in); err != nil {
				return part, err
			}
		}
		short := found.Len() < paging.Limit // the list has a bound of its own
		if items.Len() > 0 {
			found.Set(reflect.AppendSlice(items, found))
		}
		page, paging.Cursor = part, after.String()
		if room < 0 || next.String() == "" || items.Len() >= wanted || short {
			return page, nil
		}
	}
}

func pageFields(page any) (items, next reflect.Value) {
	fields := reflect.ValueOf(page).Elem()
	return fields.FieldByName("Items"), fields.FieldByName("Next")
}

// countFitting takes from room the size of each item, up to the first that does not fit.
func countFitting(items reflect.Value, room *int) (count int) {
	for ; count < items.Len(); count++ {
		encoded, _ := json.Marshal(items.Index(count).Addr().Interface()) // a failure shows when the page is sent
		if *room -= len(encoded) + len(","); *room < 0 {
			break
		}
	}
	return count
}
