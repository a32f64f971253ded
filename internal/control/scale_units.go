package control

// ScaleUnitSize is how many devices a scale unit takes.
func (c *Control) ScaleUnitSize() int { return c.scaleUnitSize }
