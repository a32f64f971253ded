package fleet

import (
	"encoding/base64"

	"github.com/RoaringBitmap/roaring/v2"
)

// A DeviceSet is a bitmap that is part of a stored document. The zero value is
// empty. It never changes, so copies of the document may share it.
type DeviceSet struct{ bitmap *roaring.Bitmap }

// SetOf takes over a bitmap, which must not change afterwards.
func SetOf(devices *roaring.Bitmap) DeviceSet { return DeviceSet{devices} }

// Bitmap returns the devices, for reading only.
func (s DeviceSet) Bitmap() *roaring.Bitmap {
	if s.bitmap == nil {
		return roaring.New()
	}
	return s.bitmap
}

// Count returns the number of devices.
func (s DeviceSet) Count() int { return int(s.Bitmap().GetCardinality()) }

// Equal reports whether two sets have the same devices.
func (s DeviceSet) Equal(other DeviceSet) bool { return s.Bitmap().Equals(other.Bitmap()) }

// With adds devices. Like Without and Within, it returns s itself if that changes nothing, so == tells.
func (s DeviceSet) With(devices *roaring.Bitmap) DeviceSet {
	if s.Bitmap().AndCardinality(devices) == devices.GetCardinality() {
		return s
	}
	return compact(roaring.Or(s.Bitmap(), devices))
}

// Without takes devices out.
func (s DeviceSet) Without(devices *roaring.Bitmap) DeviceSet {
	if !s.Bitmap().Intersects(devices) {
		return s
	}
	return compact(roaring.AndNot(s.bitmap, devices))
}

// Within keeps only some devices.
func (s DeviceSet) Within(devices *roaring.Bitmap) DeviceSet {
	return s.Without(roaring.AndNot(s.Bitmap(), devices))
}

func compact(devices *roaring.Bitmap) DeviceSet {
	devices.RunOptimize()
	return DeviceSet{devices}
}

// MarshalText writes Roaring's portable format in base64.
func (s DeviceSet) MarshalText() ([]byte, error) {
	encoded, err := s.Bitmap().ToBytes()
	return base64.StdEncoding.AppendEncode(nil, encoded), err
}

func (s *DeviceSet) UnmarshalText(text []byte) error {
	encoded, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	s.bitmap = roaring.New()
	return s.bitmap.UnmarshalBinary(encoded)
}
