package series

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/klauspost/compress/zstd"
)

var errDamaged = errors.New("stored readings are damaged; restore this scale unit from a backup")

// A writer gathers varints and strings.
type writer []byte

func (w *writer) uint(n uint64) { *w = binary.AppendUvarint(*w, n) }
func (w *writer) int(n int64)   { *w = binary.AppendVarint(*w, n) }

func (w *writer) text(s string) {
	w.uint(uint64(len(s)))
	*w = append(*w, s...)
}

// A reader takes apart what a writer made. It trusts its bytes, which have passed a checksum.
type reader []byte

func (r *reader) uint() uint64 {
	n, size := binary.Uvarint(*r)
	*r = (*r)[size:]
	return n
}

func (r *reader) int() int64 { return unzigzag(r.uint()) }

func (r *reader) bytes() []byte {
	size := r.uint()
	taken := (*r)[:size]
	*r = (*r)[size:]
	return taken
}

func zigzag(n int64) uint64   { return uint64(n<<1) ^ uint64(n>>63) }
func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func withChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func checked(data []byte) (reader, error) {
	end := len(data) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return nil, errDamaged
	}
	return data[:end], nil
}

// A zstd frame carries its own checksum. Both constructors fail only on bad
// options, and leave their tables for the first use.
var (
	compressor, _ = zstd.NewWriter(nil,
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<18), zstd.WithAllLitEntropyCompression(true))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
)

func compress(data []byte) []byte { return compressor.EncodeAll(data, nil) }

func decompress(data []byte) (reader, error) {
	plain, err := decompressor.DecodeAll(data, nil)
	if err != nil || len(plain) == 0 {
		return nil, errors.Join(errDamaged, err)
	}
	return plain, nil
}
