package control

import (
	"fmt"
	"iter"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
)

const maxTwinsListed = 20

// RemarkOnCase returns a note for each of the ids that differs only in letter case from
// another of them, or from an enrolled one. That is allowed, and is most often a slip.
func (c *Control) RemarkOnCase(ids iter.Seq[string]) (notes []string) {
	twins := 0
	remark := func(format, id, twin string) {
		if twins++; twins <= maxTwinsListed {
			notes = append(notes, fmt.Sprintf(format+" differ only in letter case, and so are two devices", id, twin))
		}
	}
	byLower, unenrolled := make(map[string]string), false
	for id := range ids {
		lower := strings.ToLower(id)
		if twin, found := byLower[lower]; found {
			remark("the ids %q and %q", twin, id)
			delete(byLower, lower) // once is enough
			continue
		}
		byLower[lower], unenrolled = id, unenrolled || c.registry.Identity(id) == nil
	}
	if unenrolled {
		for number := range roaring.Values(roaring.Or(c.registry.Enrolled(), c.registry.Gateways())) {
			enrolled := c.registry.At(number).ID
			if id, found := byLower[strings.ToLower(enrolled)]; found && c.registry.Identity(id) == nil {
				remark("the id %q and the enrolled %q", id, enrolled)
			}
		}
	}
	if twins > maxTwinsListed {
		notes = append(notes, fmt.Sprintf("%d more pairs of ids differ only in letter case", twins-maxTwinsListed))
	}
	return notes
}
