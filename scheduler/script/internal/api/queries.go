package api

func (a Audience) Where(query string) Audience {
	narrow(&a.request.Target.Where, "Where", query)
	return a
}

func (a Audience) Group(name string) Audience {
	narrow(&a.request.Target.Group, "Group", name)
	return a
}

// Except leaves out the devices of another audience.
func (a Audience) Except(other Audience) Audience {
	once(a.request.Target.Except != nil, "Except")
	a.request.Target.Except = &other.request.Target
	return a
}
