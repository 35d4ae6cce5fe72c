// Package object reads the objects of a PDF file: its syntax, cross-reference
// tables, streams and encryption. It loads an object only when it is asked for.
package object

import (
	"iter"
	"math"
)

// Kind is the type of a [Value].
type Kind uint8

// The kinds of values. A Keyword is a bare word, such as true or an operator.
const (
	Null Kind = iota
	Number
	String
	Name
	Keyword
	Array
	Dictionary
	Stream
	reference
)

// Value is a PDF object. The zero value is null. A method that does not suit
// the kind returns zero, so a path through missing objects needs no checks.
type Value struct {
	Kind   Kind
	number float64
	text   string
	parts  *parts
}

// parts is the content of an array, a dictionary or a stream.
type parts struct {
	file    *File
	items   []Value
	entries map[string]Value
	// owner is the object that holds a stream, and start is where its data begins in the file.
	owner id
	start int64
}

// id names an indirect object.
type id struct{ number, generation int }

// Identity is equal for two values that are the same array, dictionary or stream.
type Identity struct{ parts *parts }

// Identity returns a key for maps.
func (v Value) Identity() Identity { return Identity{v.parts} }

// Float returns a number.
func (v Value) Float() float64 { return v.number }

// Int returns a number without its fraction.
func (v Value) Int() int { return int(max(math.MinInt32, min(v.number, math.MaxInt32))) }

// offset returns a number that is a place or a length in the file.
func (v Value) offset() int64 { return int64(max(-1, min(v.number, 1<<50))) }

// Text returns the bytes of a string, a name or a keyword.
func (v Value) Text() string { return v.text }

// Is reports whether the value is a given keyword.
func (v Value) Is(keyword string) bool { return v.Kind == Keyword && v.text == keyword }

// Get returns an entry of a dictionary or a stream.
func (v Value) Get(key string) Value {
	if v.parts == nil {
		return Value{}
	}
	return v.parts.file.resolve(v.parts.entries[key])
}

// Len returns the length of an array.
func (v Value) Len() int {
	if v.parts == nil {
		return 0
	}
	return len(v.parts.items)
}

// At returns an item of an array.
func (v Value) At(i int) Value {
	if i < 0 || i >= v.Len() {
		return Value{}
	}
	return v.parts.file.resolve(v.parts.items[i])
}

// Items yields the items of an array. Any other value but null counts as an array of one.
func (v Value) Items() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind != Array && v.Kind != Null {
			yield(0, v)
			return
		}
		for i := range v.Len() {
			if !yield(i, v.At(i)) {
				return
			}
		}
	}
}

// maxAncestors ends a chain of parents that loops.
const maxAncestors = 64

// Inherited returns an entry of a page or a field, or else of its nearest parent that has it.
func (v Value) Inherited(key string) Value {
	for range maxAncestors {
		if found := v.Get(key); found.Kind != Null || v.Kind == Null {
			return found
		}
		v = v.Get("Parent")
	}
	return Value{}
}
