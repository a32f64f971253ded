package reported

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// A savedPage is a stored format, and so are the codes and ranks in it.
type savedPage struct {
	SeenAt  []int64
	Columns []savedColumn
	Dropped map[row][]Drop
}

// A savedColumn keeps like with like, which compresses well.
type savedColumn struct {
	Name         string
	Rows         []uint16
	Times        []int64
	Ranks, Codes []uint32
	Texts        []string
}

// A zstd frame carries its own checksum. Both constructors fail only on bad options.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<18))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(64<<20))
)

// Versions returns a number for each page, which rises with each change to it. That of an untouched page is 0.
func (f *Fleet) Versions() (versions []uint64) {
	for p := range f.locked() {
		versions = append(versions, p.version)
	}
	return versions
}

// EncodePage returns a page as MergePage takes it.
func (f *Fleet) EncodePage(index int) ([]byte, error) {
	var plain bytes.Buffer
	err := gob.NewEncoder(&plain).Encode(f.allPages()[index].saved())
	return compressor.EncodeAll(plain.Bytes(), nil), err
}

func (p *page) saved() savedPage {
	p.mu.RLock()
	defer p.mu.RUnlock()
	saved := savedPage{SeenAt: slices.Clone(p.seenAt[:]), Dropped: make(map[row][]Drop)}
	for r, drops := range p.dropped {
		saved.Dropped[r] = slices.Clone(drops)
	}
	for _, name := range slices.Sorted(maps.Keys(p.columns)) {
		c, s := p.columns[name], savedColumn{Name: name}
		for r, cell := range c.all() {
			s.Rows, s.Times = append(s.Rows, uint16(r)), append(s.Times, cell.at)
			s.Ranks, s.Codes = append(s.Ranks, cell.rank), append(s.Codes, uint32(cell.code))
		}
		for _, t := range c.texts {
			s.Texts = append(s.Texts, t.json)
		}
		saved.Columns = append(saved.Columns, s)
	}
	return saved
}

// MergePage takes what is newer in a saved page, so copies may come in any order. It tells no Watch.
func (f *Fleet) MergePage(index int, data []byte, now time.Time) error {
	var saved savedPage
	plain, err := decompressor.DecodeAll(data, nil)
	if err = errors.Join(err, gob.NewDecoder(bytes.NewReader(plain)).Decode(&saved)); err != nil {
		return fmt.Errorf("page %d is damaged: %w", index, err)
	}
	f.pageFor(fleet.DeviceNumber(index*PageSize)).merge(saved, reading.Horizon(now).UnixNano())
	return nil
}

func (p *page) merge(saved savedPage, horizon int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for r, at := range saved.SeenAt {
		if at != 0 && !p.erased.has(row(r)) {
			p.see(row(r), at, horizon)
		}
	}
	for r, drops := range saved.Dropped {
		if !p.erased.has(r) && p.dropped[r] == nil {
			p.dropped[r] = drops
		}
	}
	p.usage.restoring = true
	defer func() { p.usage.restoring = false }()
	for _, c := range saved.Columns {
		for i, r := range c.Rows {
			v := Value{code: code(c.Codes[i])}
			if v.code.isText() {
				v = Value{textFlag, c.Texts[v.code.place()]}
			}
			if !p.erased.has(row(r)) {
				p.put(row(r), c.Name, v, cell{at: c.Times[i], rank: c.Ranks[i]}, horizon)
			}
		}
	}
	p.version++ // even if all that it has is of erased devices, which the next save then removes
}
