package series

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

var anyValue = rapid.OneOf(
	rapid.StringMatching(`-?(0|[1-9][0-9]{0,12})(\.[0-9]{1,8})?(e-?[0-9])?`),
	rapid.SampledFrom([]string{`"on"`, `"a,\":"`, `null`, `[1, 2]`, `{}`, `99999999999`, `-9999999999`, `0.000001`, `-0.0`}),
)

var anyReading = rapid.Custom(func(t *rapid.T) reading.Reading {
	anyTime := func() time.Time {
		tick := rapid.SampledFrom([]time.Duration{1, time.Millisecond, time.Second}).Draw(t, "tick")
		return time.Unix(0, rapid.Int64Range(0, math.MaxInt64/2).Draw(t, "time")).Truncate(tick).UTC()
	}
	var fields []string
	for i, value := range rapid.SliceOfN(anyValue, 0, 4).Draw(t, "values") {
		fields = append(fields, fmt.Sprintf(`"%s":%s`, strings.Repeat("n", i), value))
	}
	return reading.Reading{
		Device: bandSize + rapid.Uint32Range(0, 2).Draw(t, "device"), Time: anyTime(), ReceivedAt: anyTime(),
		Seq: rapid.Uint64().Draw(t, "seq"), HasSeq: rapid.Bool().Draw(t, "has seq"), OwnTime: rapid.Bool().Draw(t, "own time"),
		Fields: reading.Fields(strings.Join(fields, ",")),
	}
})

func decodeBothWays(entry Entry, block Block) (_, _ []reading.Reading, logErr, sealErr error) {
	var logged, sealed buffer
	logErr = entry.decode(entry.Data, newFilter(Everything, nil), logged.add)
	sealErr = block.decode(block.Data, newFilter(Everything, nil), sealed.add)
	return logged.readings, sealed.readings, logErr, sealErr
}

func encodeBothWays(readings []reading.Reading) (Entry, Block) {
	return newEntry(readings), newBlock(readings, WholeDay)
}

func TestEncodingsKeepEveryReadingToTheByte(t *testing.T) {
	for seed := range 200 {
		want := tidy(rapid.SliceOfN(anyReading, 1, 12).Example(seed))
		logged, sealed, logErr, sealErr := decodeBothWays(encodeBothWays(want))
		if err := errors.Join(logErr, sealErr); err != nil || !slices.Equal(logged, want) || !slices.Equal(sealed, want) {
			t.Fatalf("seed %d: %v\nwant   %v\nlogged %v\nsealed %v", seed, err, want, logged, sealed)
		}
	}
}

func TestDamageIsReportedAndNeverDecoded(t *testing.T) {
	entry, block := encodeBothWays([]reading.Reading{anyReading.Example(1)})
	entry.Data[len(entry.Data)/2] ^= 1
	block.Data[len(block.Data)/2] ^= 1
	if _, _, logErr, sealErr := decodeBothWays(entry, block); !errors.Is(logErr, store.ErrDamaged) || !errors.Is(sealErr, store.ErrDamaged) {
		t.Errorf("the log gave %v and the block %v", logErr, sealErr)
	}
}

func TestNonsenseUnderASoundChecksumIsDamageToo(t *testing.T) {
	for _, nonsense := range []string{"\x80", "\x02\x02\x02\x02\x7f"} {
		_, _, logErr, sealErr := decodeBothWays(Entry{Data: withChecksum([]byte(nonsense))}, Block{Data: compress([]byte(nonsense))})
		if !errors.Is(logErr, store.ErrDamaged) || !errors.Is(sealErr, store.ErrDamaged) {
			t.Errorf("%q: the log gave %v and the block %v", nonsense, logErr, sealErr)
		}
	}
}
