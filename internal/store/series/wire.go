package series

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/klauspost/compress/zstd"

	"github.com/kingfleet/kingfleet/internal/store"
)

// recoverDamage is deferred by a decoder, whose reader panics on bytes that no writer made.
func recoverDamage(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("%w: %v", store.ErrDamaged, fault)
	}
}

// A writer gathers varints and strings.
type writer []byte

func (w *writer) uint(n uint64) { *w = binary.AppendUvarint(*w, n) }
func (w *writer) int(n int64)   { *w = binary.AppendVarint(*w, n) }

func (w *writer) text(s string) {
	w.uint(uint64(len(s)))
	*w = append(*w, s...)
}

// fixed writes a value of a fixed size, which never fails.
func (w *writer) fixed(value any) { *w, _ = binary.Append(*w, binary.BigEndian, value) }

// A reader takes apart what a writer made. It trusts its bytes, which have passed a checksum.
type reader []byte

func (r *reader) uint() uint64 {
	n, size := binary.Uvarint(*r)
	if size <= 0 {
		panic("a number is cut short")
	}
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

func (r *reader) fixed(value any) {
	size, err := binary.Decode(*r, binary.BigEndian, value)
	if err != nil {
		panic(err)
	}
	*r = (*r)[size:]
}

func zigzag(n int64) uint64   { return uint64(n<<1) ^ uint64(n>>63) }
func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func withChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func checked(data []byte) (reader, error) {
	end := len(data) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return nil, store.ErrDamaged
	}
	return data[:end], nil
}

// maxDecompressed is more than the largest block that any version wrote.
const maxDecompressed = 600 << 20

// A zstd frame carries its own checksum. Both constructors fail only on bad
// options, and leave their tables for the first use.
var (
	compressor, _ = zstd.NewWriter(nil,
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<18), zstd.WithAllLitEntropyCompression(true))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxDecompressed))
)

func compress(data []byte) []byte { return compressor.EncodeAll(data, nil) }

// decompressedSize is 0 for data that is not compressed.
func decompressedSize(data []byte) uint64 {
	var header zstd.Header
	_ = header.Decode(data)
	return header.FrameContentSize
}

func decompress(data []byte) (reader, error) {
	plain, err := decompressor.DecodeAll(data, nil)
	if err != nil || len(plain) == 0 {
		return nil, errors.Join(store.ErrDamaged, err)
	}
	return plain, nil
}
