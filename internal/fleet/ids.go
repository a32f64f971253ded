package fleet

// A DeviceNumber is a device's place in a bitmap. Numbers are dense and never reused.
type DeviceNumber = uint32

// A ScaleUnit says where a device's readings live. The first is 0.
type ScaleUnit uint32

// A Revision orders stored changes as they committed.
type Revision uint64
