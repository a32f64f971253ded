package storetest

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

var expiryPromises = promises{
	"ExpiryClosesOpenDeliveriesAtTheVeryInstant": func(f *fixture) {
		sent := f.send(plain(), 1, 2, 3)
		f.hear(sent, command.Delivered, 2)
		f.hear(sent, command.Running, 3)
		f.now = sent.ExpiresAt.Add(-time.Nanosecond)
		f.expire()
		f.wantLive(sent)
		f.wait(time.Nanosecond)
		f.expire()
		f.wantStates(sent, states{command.Expired: {1}, command.Unanswered: {2}, command.Running: {3}})
		f.wantLive()
	},

	"LateReceiptsCountAndReviveNothing": func(f *fixture) {
		sent := f.send(plain(), 1, 2, 3)
		f.wait(time.Hour)
		f.expire()
		f.hear(sent, command.Succeeded, 1)
		f.hear(sent, command.Delivered, 2)
		f.wantStates(sent, states{command.Succeeded: {1}, command.Unanswered: {2}, command.Expired: {3}})
		f.wantLive()
	},

	"TimedCommandIsLiveUntilItsEndAndNeedsNoCancel": func(f *fixture) {
		sent := f.send(shed().ttl(time.Minute), 1, 2)
		f.hear(sent, command.Succeeded, 1)
		f.wait(time.Minute)
		f.expire()
		f.wantStates(sent, states{command.Succeeded: {1}, command.Expired: {2}})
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
		f.wantStates(sent, states{command.Expired: {1}})
		f.wantRecalls()
	},
}
