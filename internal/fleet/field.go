package fleet

import "cmp"

// Overwrite gives a field the value of an edit, unless that is nil.
func Overwrite[T comparable](field, value *T) (changed bool) {
	if value == nil || *field == *value {
		return false
	}
	*field = *value
	return true
}

// Between returns a test of whether a value is within bounds, which count as within.
func Between[T cmp.Ordered](low, high T) func(T) bool {
	return func(value T) bool { return low <= value && value <= high }
}
