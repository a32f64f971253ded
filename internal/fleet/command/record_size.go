package command

// Abridged reports whether the record was read without its target's long list of devices.
// A list may take a megabyte, and only people need it: the ledger has the audience.
func (r *Record) Abridged() bool { return r.Target.Devices != nil && len(r.Target.Devices) == 0 }

// Size returns about how many bytes the record's parts of unbounded size take.
func (r *Record) Size() int {
	size := r.Command.Size()
	for _, set := range r.Ledger.sets {
		size += int(set.GetSizeInBytes())
	}
	return size
}

// Size returns about how many bytes the command's parameters and list of devices take.
func (c *Command) Size() int {
	size := len(c.Params)
	for _, id := range c.Target.Devices {
		size += len(id) + len(`"",`)
	}
	return size
}
