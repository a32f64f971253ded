package device

// Size returns about how many bytes the device's tags and attributes take.
func (d *Device) Size() int { return textSize(d.Tags, d.Attributes) }

// Size returns about how many bytes the allowance's tags and attributes take.
func (a *Allowance) Size() int {
	if a.Tags == nil {
		return textSize(nil, a.Attributes)
	}
	return textSize(*a.Tags, a.Attributes)
}

func textSize(tags []string, attributes map[string]string) (size int) {
	for _, tag := range tags {
		size += len(tag)
	}
	for name, value := range attributes {
		size += len(name) + len(value)
	}
	return size
}
