package series

import (
	"encoding/binary"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// figures is all of a rollup but its group, at a fixed size.
type figures struct {
	Start, End int64
	Tally      fleet.Tally
}

// EncodeRollups packs any number of rollups into one value.
func EncodeRollups(rollups ...fleet.Rollup) []byte {
	var out writer
	out.uint(uint64(len(rollups)))
	for _, r := range rollups {
		out.text(string(r.Scope))
		out.text(r.Name)
		out, _ = binary.Append(out, binary.BigEndian, figures{r.Start.UnixNano(), r.End.UnixNano(), r.Tally}) // a fixed size never fails
	}
	return compress(out)
}

// AppendRollups adds the rollups that EncodeRollups packed.
func AppendRollups(rollups []fleet.Rollup, data []byte) ([]fleet.Rollup, error) {
	in, err := decompress(data)
	if err != nil {
		return nil, err
	}
	for range in.uint() {
		r := fleet.Rollup{Scope: fleet.Scope(in.bytes()), Name: string(in.bytes())}
		var f figures
		size, err := binary.Decode(in, binary.BigEndian, &f)
		if err != nil {
			return nil, err
		}
		in = in[size:]
		r.Start, r.End, r.Tally = time.Unix(0, f.Start).UTC(), time.Unix(0, f.End).UTC(), f.Tally
		rollups = append(rollups, r)
	}
	return rollups, nil
}
