package broker

import "time"

const (
	maxPacketBytes  = 256 << 10
	maxConnectBytes = 16 << 10 // all that a stranger can make us allocate

	// A device past one of these is slowed by not reading its socket. Nothing is dropped.
	messagesPerSecond  = 100
	maxUnstored        = 64 // messages that wait for their commit
	maxUnstoredBytes   = 1 << 20
	maxUnacknowledged  = 1024 // stored messages too, whose PUBACK waits its turn
	maxQueuedInOneLane = 1 << 20

	// A client past one of these is disconnected.
	loginTimeout   = 10 * time.Second
	writeTimeout   = 10 * time.Second
	maxUnsentBytes = 4 << 20

	// strangersPerSecond bounds the store reads that failed logins can cause.
	strangersPerSecond = 20

	// handoverPatience is how long a login waits for its slot to find an owner.
	handoverPatience = 2 * time.Second

	// farewellTimeout is how long a closing connection tries to say why.
	farewellTimeout = 250 * time.Millisecond

	readBufferBytes = 512
	acceptPause     = 100 * time.Millisecond
)
