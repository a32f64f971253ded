package scheduler

// These bound one transaction, and so how long an emergency can wait behind it, or a job behind another.
const (
	maxBatch      = 250 // jobs
	maxBatchBytes = 1 << 20
	maxCounted    = 100_000 // scheduled times: over a day of seconds

	// commandOverhead is what a command counts for, beside its own bytes.
	commandOverhead = 2 << 10
)

// A batch is the plans that commit together.
type batch struct {
	plans          []*plan
	bytes, counted int
}

func (b *batch) add(p *plan) {
	b.plans = append(b.plans, p)
	b.bytes += p.reportBytes + p.startBytes
	b.counted += p.counted
}

func (b *batch) full() bool {
	return len(b.plans) >= maxBatch || b.bytes >= maxBatchBytes || b.counted >= maxCounted
}
