package demand

import (
	"cmp"
	"slices"
)

// A mean is a running average of devices' values, each weighted by how many devices it stands for. It is 0 while it is empty.
//
// One wild value in a sample would count many times over. So of the values with one weight, the highest and the
// lowest count once as they are, and for the other devices as the next one in.
type mean struct {
	sum, count float64
	ends       map[float64][]float64 // by weight, if it is over 1: the two lowest values and the two highest, in order
}

func (m *mean) add(value, weight float64) {
	m.sum, m.count = m.sum+weight*value, m.count+weight
	if weight <= 1 {
		return
	}
	if m.ends == nil {
		m.ends = make(map[float64][]float64)
	}
	ends := append(m.ends[weight], value)
	if slices.Sort(ends); len(ends) > 4 {
		ends = slices.Delete(ends, 2, 3)
	}
	m.ends[weight] = ends
}

func (m mean) total() float64 {
	var excess float64
	for weight, ends := range m.ends {
		if last := len(ends) - 1; last > 0 {
			excess += (weight - 1) * (ends[0] - ends[1] + ends[last] - ends[last-1])
		}
	}
	return m.sum - excess
}

func (m mean) value() float64 { return m.total() / cmp.Or(m.count, 1) }
