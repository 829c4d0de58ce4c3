package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/agnivade/levenshtein"
)

// decoder fills a struct from TOML one value at a time. The library alone
// stops at the first wrong type, and lets unknown names pass.
type decoder struct {
	*report
	meta toml.MetaData
}

var durationType = reflect.TypeFor[time.Duration]()

func (d *decoder) decode(at place, value toml.Primitive, into reflect.Value) {
	if !d.fill(at, value, into) {
		d.add(at, "has the wrong type", "write "+describe(at, into.Type()))
	}
}

// fill reports whether the value has the shape that into needs.
func (d *decoder) fill(at place, value toml.Primitive, into reflect.Value) bool {
	switch {
	case decodesItself(into.Type()):
	case into.Type() == durationType:
		// The library would take a bare number for nanoseconds.
		if _, isText := decodeAs[string](d, value); !isText {
			return false
		}
	case into.Kind() == reflect.Slice:
		return d.fillList(at, value, into)
	case into.Kind() == reflect.Struct, into.Kind() == reflect.Map:
		return d.fillTable(at, value, into)
	}
	return d.meta.PrimitiveDecode(value, into.Addr().Interface()) == nil
}

func (d *decoder) fillList(at place, value toml.Primitive, into reflect.Value) bool {
	items, ok := decodeAs[[]toml.Primitive](d, value)
	if !ok {
		return false
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		ok = d.fill(at.index(i), item, into.Index(i)) && ok
	}
	return ok
}

func (d *decoder) fillTable(at place, value toml.Primitive, into reflect.Value) bool {
	entries, _ := decodeAs[map[string]toml.Primitive](d, value)
	if entries == nil {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if into.Kind() == reflect.Map {
			entry := reflect.New(into.Type().Elem()).Elem()
			d.decode(at.key(name), entries[name], entry)
			into.SetMapIndex(reflect.ValueOf(name), entry)
		} else if field, known := fieldsOf(into.Type())[name]; known {
			d.decode(at.key(name), entries[name], into.FieldByIndex(field.Index))
		} else {
			d.addUnknown(at, name, into.Type())
		}
	}
	return true
}

func decodeAs[T any](d *decoder, value toml.Primitive) (decoded T, ok bool) {
	ok = d.meta.PrimitiveDecode(value, &decoded) == nil
	return decoded, ok
}

func (d *decoder) addUnknown(table place, name string, t reflect.Type) {
	known := slices.Sorted(maps.Keys(fieldsOf(t)))
	distance := func(to string) int { return levenshtein.ComputeDistance(strings.ToLower(name), to) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	fix := fmt.Sprintf("the nearest is %q, of: %s", nearest, strings.Join(known, ", "))
	top, isTop := fieldsOf(reflect.TypeFor[file]())[name]
	switch {
	case distance(nearest) <= max(2, len(name)/3):
		fix = fmt.Sprintf("did you mean %q?", nearest)
	case isTop && top.Type.Kind() != reflect.Struct:
		fix = "move it to the top of the file, above the first [section]"
	}
	d.add(table.key(name), "is an unknown field", fix)
	// The field that was meant need not also be reported as missing.
	if d.lines[table.key(nearest)] == 0 && strings.HasPrefix(fix, "did you mean") {
		d.faulty[table.key(nearest)] = true
	}
}

func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("toml"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

// decodesItself is true of the fields that take one text or a list of them.
func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[toml.Unmarshaler]())
}

// describe says how a value of the type is written.
func describe(at place, t reflect.Type) string {
	switch kind := t.Kind(); {
	case decodesItself(t):
		return `text in quotes, or a list such as ["one", "two"]`
	case t == durationType:
		return `a duration in quotes with a unit of ms, s, m or h, such as "90s"`
	case kind == reflect.String:
		return "text in quotes"
	case kind == reflect.Bool:
		return "true or false, without quotes"
	case kind == reflect.Struct, kind == reflect.Map:
		return fmt.Sprintf("a section that starts with [%s]", at.name())
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		names := slices.Sorted(maps.Keys(fieldsOf(t.Elem())))
		return fmt.Sprintf("[[%s]], in double brackets, above each entry; its fields are %s", at.name(), strings.Join(names, ", "))
	case kind == reflect.Slice:
		return "a list in [brackets], each item " + describe(at, t.Elem())
	default:
		return "a whole number, without quotes"
	}
}
