package storetest

import (
	"math"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

var historyPromises = promises{
	"AnyUnknownTextIsNotFound": func(f *fixture) {
		sent := f.send(plain(), 1)
		for _, text := range append([]string{sent.ID[:35], sent.ID + " "}, unstorableText...) {
			f.refused(errorOf(f.store.Command(f.ctx, text)), fleet.ErrNotFound)
			f.refused(errorOf(f.store.CommandByIdempotencyKey(f.ctx, text)), fleet.ErrNotFound)
			f.refused(errorOf(f.store.CancelCommand(f.ctx, text, canceler, f.now)), fleet.ErrNotFound)
		}
	},

	"CommandsArePagedNewestFirst": func(f *fixture) {
		for range 5 {
			f.send(plain(), 1)
		}
		f.equal("pages", f.pages(store.CommandQuery{Limit: 2}), [][]command.Seq{{5, 4}, {3, 2}, {1}})
		f.equal("pages from any cursor", f.pages(store.CommandQuery{Limit: 9, Before: math.MaxUint64}), [][]command.Seq{{5, 4, 3, 2, 1}})
	},

	"DevicesHistoryHasItsNarrowAndWideCommandsAndNoOthers": func(f *fixture) {
		everyone := firstNumbers(1000)
		f.send(plain(), everyone...)
		f.cancel(f.send(plain(), 7))
		f.send(plain(), 8)
		f.send(plain(), 6, 7)
		f.send(plain(), everyone...)
		for range 70 {
			f.send(plain(), everyone[500:]...)
		}
		f.send(plain(), 7)
		f.equal("pages", f.pages(store.CommandQuery{Limit: 2, Device: new(everyone[7])}), [][]command.Seq{{76, 5}, {4, 2}, {1}})
	},

	"FullPageOfNarrowCommandsMakesRoomForWideOnesAmongThem": func(f *fixture) {
		everyone := firstNumbers(1000)
		for range 2 {
			f.send(plain(), everyone...)
			f.send(plain(), 7)
			f.send(plain(), 7)
		}
		f.equal("pages", f.pages(store.CommandQuery{Limit: 3, Device: new(everyone[7])}), [][]command.Seq{{6, 5, 4}, {3, 2, 1}})
	},

	"TimedListHasOnlyLiveTimedCommands": func(f *fixture) {
		f.send(shed(), 1)
		f.send(plain(), 1)
		f.send(plain().lasting(time.Hour), 1)
		f.send(shed().lasting(time.Minute), 1)
		f.cancel(f.send(shed(), 1))
		f.wait(time.Minute)
		f.expire()
		f.equal("pages", f.pages(store.CommandQuery{Limit: 1, Timed: true}), [][]command.Seq{{3}, {1}})
	},

	"PruningForgetsAllOfWhatFinishedBeforeATime": func(f *fixture) {
		live := f.send(plain(), 1)
		submission := f.submission(plain(), 1)
		submission.IdempotencyKey = "key"
		narrow := f.cancel(f.accept(submission))

		devices := firstNumbers(2500) // more remarks than one transaction removes
		wide := f.sendAndFail(devices...)
		f.wait(time.Nanosecond)
		recent := f.cancel(f.send(plain(), 1))

		f.ok(f.store.PruneCommands(f.ctx, time.Time{}))
		f.equal("remarks", len(f.remarks(wide, devices...)), len(devices))
		f.ok(f.store.PruneCommands(f.ctx, f.now))
		f.equal("remarks left", len(f.remarks(wide, devices...)), 0)
		f.equal("history", f.pages(store.CommandQuery{Limit: 1, Device: new(devices[1])}), [][]command.Seq{{recent.Seq}, {live.Seq}})
		f.refused(errorOf(f.store.Command(f.ctx, narrow.ID)), fleet.ErrNotFound)
		f.equal("seq under the freed key", f.accept(submission).Seq, recent.Seq+1)
	},

	"SeqsAndRevisionsOutlastPruning": func(f *fixture) {
		last := f.cancel(f.send(plain(), 1))
		f.ok(f.store.PruneCommands(f.ctx, f.now.Add(time.Hour)))
		left, latest := f.changes(0)
		f.equal("commands left", len(left), 0)
		f.equal("revision", latest, last.Revision)
		f.equal("next seq", f.send(plain(), 1).Seq, last.Seq+1)
	},
}

func (f *fixture) pages(query store.CommandQuery) (pages [][]command.Seq) {
	f.Helper()
	for {
		page := seqsOf(f.list(query)...)
		if len(page) == 0 {
			return pages
		}
		pages, query.Before = append(pages, page), slices.Min(page)
	}
}
