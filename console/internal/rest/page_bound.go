package rest

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

const (
	// MaxAnswerBytes bounds a page of any list, so that every one fits the stream.
	MaxAnswerBytes = 2 << 20
	// MaxPageBytes bounds the items of a page, but for its first.
	MaxPageBytes = MaxAnswerBytes - 4<<10
)

// A pager is the input of a list, whose output is an api.Page.
type pager interface{ paging() *Paging }

func (p *Paging) paging() *Paging { return p }

// boundPage makes a list end its page before the item that would take it past
// MaxPageBytes. It leaves any other route as it is.
func boundPage[I, O any](step int, list Handler[I, O]) Handler[I, O] {
	if _, ok := any(new(I)).(pager); !ok {
		return list
	}
	return func(ctx context.Context, by access.Caller, in *I) (O, error) {
		return fillPage(ctx, by, in, step, list)
	}
}

// fillPage joins parts of up to step items into one page.
func fillPage[I, O any](ctx context.Context, by access.Caller, in *I, step int, list Handler[I, O]) (page O, err error) {
	paging := any(in).(pager).paging()
	wanted, room := paging.Limit, MaxPageBytes
	items, next := pageFields(&page)
	for paging.Limit = min(step, wanted); ; paging.Limit = min(step, wanted-items.Len()) {
		part, err := list(ctx, by, in)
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
			if part, err = list(ctx, by, in); err != nil {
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
