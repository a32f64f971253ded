package console

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *server) commandsOn(ctx context.Context, p Paging, query store.CommandQuery) (api.Page[api.Command], error) {
	return commandPage(ctx, s, p, query, func(record *command.Record) (api.Command, int, error) { return showCommand(record), 0, nil })
}

// commandPage reads until a page is full, by count or by bytes. show returns an item, and
// how many bytes that has beside the command.
func commandPage[T any](
	ctx context.Context, s *server, p Paging, query store.CommandQuery, show func(*command.Record) (T, int, error),
) (page api.Page[T], err error) {
	before, err := p.position()
	if err != nil {
		return page, err
	}
	query.Before, query.Limit, page.Items = command.Seq(before), p.Limit+1, []T{}
	now, size, last := time.Now(), 0, command.Seq(0)
	for record, err := range store.EachCommand(ctx, s.Store, query) {
		if err != nil {
			return page, err
		}
		if (query.Timed || query.Emergencies) && !record.InForce(now) { // a live one may have ended, or been withdrawn
			continue
		}
		if len(page.Items) == p.Limit || size > maxPageBytes {
			page.Next = cursorAt(last)
			break
		}
		if record.Abridged() {
			if record, err = s.Store.Command(ctx, record.ID); err != nil {
				return page, err
			}
		}
		item, extra, err := show(record)
		if err != nil {
			return page, err
		}
		page.Items, size, last = append(page.Items, item), size+record.Command.Size()+extra, record.Seq
	}
	return page, nil
}
