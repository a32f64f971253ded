package storetest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// unstored names the fields that no store keeps, by design. A filler leaves them empty.
var unstored = []string{"Actor.ID", "Tally.OfflineDevices", "Tally.OfflineKW"}

// A filler makes records in which no field is empty, and no two are alike.
type filler struct {
	count int
	made  map[reflect.Type]bool
	path  []reflect.Type // the structs being filled, outermost first
}

func filled[T any](f *filler) (record T) {
	f.fill(reflect.ValueOf(&record).Elem())
	return record
}

// sample returns a value for a type that not just any bytes will suit, or nil.
func (f *filler) sample(t reflect.Type) any {
	n := f.count
	switch t {
	case reflect.TypeFor[time.Time]():
		return openingTime.Add(time.Duration(n) * time.Second)
	case reflect.TypeFor[json.RawMessage]():
		return json.RawMessage(fmt.Sprintf(`{"n":%d,"a":"<&>"}`, n))
	case reflect.TypeFor[reading.Fields]():
		return reading.Fields(fmt.Sprintf(`"n":%d`, n))
	case reflect.TypeFor[fleet.DeviceSet]():
		return fleet.SetOf(roaring.BitmapOf(uint32(n)))
	case reflect.TypeFor[*roaring.Bitmap]():
		return roaring.BitmapOf(uint32(n))
	case reflect.TypeFor[*command.Ledger]():
		return command.NewLedger(roaring.BitmapOf(0, 1, 2), roaring.BitmapOf(1))
	}
	return nil
}

func (f *filler) fill(v reflect.Value) {
	f.count++
	t, small := v.Type(), 1+f.count%127
	if sample := f.sample(t); sample != nil {
		v.Set(reflect.ValueOf(sample))
		return
	}
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(fmt.Sprint("text-", f.count))
	case v.CanInt():
		v.SetInt(int64(small))
	case v.CanUint():
		v.SetUint(uint64(small))
	case v.CanFloat():
		v.SetFloat(float64(small) + 0.25)
	case kind == reflect.Struct:
		f.fillStruct(v)
	case kind == reflect.Interface || kind == reflect.Func || kind == reflect.Chan:
		panic(fmt.Sprintf("cannot fill a %v; add one to filler.sample", t))
	case slices.Contains(f.path, t.Elem()): // a type that holds itself ends here
	case kind == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		f.fill(v.Elem())
	case kind == reflect.Map:
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		f.fill(key)
		f.fill(value)
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(key, value)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 2, 2))
		fallthrough
	default:
		for i := range v.Len() {
			f.fill(v.Index(i))
		}
	}
}

func (f *filler) fillStruct(v reflect.Value) {
	t := v.Type()
	f.made[t], f.path = true, append(f.path, t)
	for field, value := range v.Fields() {
		if !field.IsExported() {
			panic(fmt.Sprintf("cannot fill %v.%s; add a %[1]v to filler.sample", t, field.Name))
		}
		if !slices.Contains(unstored, t.Name()+"."+field.Name) {
			f.fill(value)
		}
	}
	f.path = f.path[:len(f.path)-1]
}
