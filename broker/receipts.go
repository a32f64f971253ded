package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/lane"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

type pendingReceipt struct {
	fleet.Receipt
	from  *conn
	reply *message // nil for a PUBACK, which needs no answer
}

func (c *conn) takePuback(pk *packets.Packet) {
	if c.device == nil {
		return
	}
	c.mu.Lock()
	letter := c.box.Land(pk.PacketID)
	c.mu.Unlock()
	if letter == nil {
		return
	}
	c.offer(time.Now())
	if pk.ReasonCode >= packets.ErrUnspecifiedError.Code {
		c.trace(fleet.TraceRefused, fmt.Sprintf("the device refused command %s with code %#x", letter.ID, pk.ReasonCode))
		return
	}
	c.queueReceipt(fleet.Receipt{CommandID: letter.ID, State: fleet.Delivered}, nil)
}

func (c *conn) takeReply(m *message, payload []byte) {
	receipt, err := fleet.ParseReply(payload)
	if err != nil {
		c.reportUnreadable(err)
		m.settle()
		return
	}
	c.queueReceipt(receipt, m)
}

func (c *conn) queueReceipt(receipt fleet.Receipt, reply *message) {
	receipt.Device, receipt.Lease = c.device.Number, c.lease
	c.broker.receipts.Add(pendingReceipt{receipt, c, reply})
}

func (b *Broker) newReceiptLane() *lane.Lane[pendingReceipt] {
	return lane.New(lane.Config[pendingReceipt]{
		Limit:  maxQueuedInOneLane,
		Commit: b.commitReceipts,
		// This is also how a fenced batch gets through: losing a slot ends its connections.
		Abandoned: func(p pendingReceipt) bool { return p.from.hasEnded() },
		Failed: func(err error) {
			if !errors.Is(err, store.ErrFenced) {
				b.config.Log.Error("cannot store replies; they go unacknowledged until it works", "error", err)
			}
		},
	})
}

func (b *Broker) commitReceipts(ctx context.Context, batch []pendingReceipt) error {
	receipts := make([]fleet.Receipt, len(batch))
	for i := range batch {
		receipts[i] = batch[i].Receipt
	}
	strays, err := b.config.Store.RecordReceipts(ctx, receipts, time.Now())
	if err != nil {
		return err
	}
	b.letters.Answered(receipts)
	for _, stray := range strays {
		b.metrics.unreadable.Inc()
		b.traces.add(stray.Device, fleet.TraceUnreadable, fmt.Sprintf("reply's id is %q, which is no command to this device", stray.CommandID))
	}
	for i := range batch {
		if reply := batch[i].reply; reply != nil {
			b.metrics.replies.Inc()
			reply.settle()
		}
	}
	return nil
}
