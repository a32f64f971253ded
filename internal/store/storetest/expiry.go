package storetest

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

var expiryPromises = promises{
	"ExpiryClosesOpenDeliveriesAtTheVeryInstant": func(f *fixture) {
		sent := f.send(plain(), 1, 2, 3)
		f.hear(sent, fleet.Delivered, 2)
		f.hear(sent, fleet.Running, 3)
		f.now = sent.ExpiresAt.Add(-time.Nanosecond)
		f.expire()
		f.wantLive(sent)
		f.wait(time.Nanosecond)
		f.expire()
		f.wantStates(sent, states{fleet.Expired: {1}, fleet.Unanswered: {2}, fleet.Running: {3}})
		f.wantLive()
	},

	"LateReceiptsCountAndReviveNothing": func(f *fixture) {
		sent := f.send(plain(), 1, 2, 3)
		f.wait(time.Hour)
		f.expire()
		f.hear(sent, fleet.Succeeded, 1)
		f.hear(sent, fleet.Delivered, 2)
		f.wantStates(sent, states{fleet.Succeeded: {1}, fleet.Unanswered: {2}, fleet.Expired: {3}})
		f.wantLive()
	},

	"TimedCommandIsLiveUntilItsEndAndNeedsNoCancel": func(f *fixture) {
		sent := f.send(shed().ttl(time.Minute), 1, 2)
		f.hear(sent, fleet.Succeeded, 1)
		f.wait(time.Minute)
		f.expire()
		f.wantStates(sent, states{fleet.Succeeded: {1}, fleet.Expired: {2}})
		f.wantLive(sent)
		f.now = sent.EndsAt
		f.expire()
		f.wantLive()
		f.wantRecalls()
	},

	"WhatRanOutBeforeACancelIsExpired": func(f *fixture) {
		sent := f.send(shed(), 1)
		f.now = sent.EndsAt
		f.cancel(sent)
		f.wantStates(sent, states{fleet.Expired: {1}})
		f.wantRecalls()
	},
}
