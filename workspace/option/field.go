package option

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/patchbay-mcp/patchbay/internal/units"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

// Field ties an option to the typed field that holds it. The functions of this
// file make one. In all of them, the field's zero value is the default.
type Field struct {
	// Shape is how the value is written in JSON and YAML.
	Shape Shape
	// Word stands for the value in a flag's help, as TIME does.
	Word string
	// Reset is the text that restores the default.
	Reset string
	// Choices are the only values that it takes, if there are any.
	Choices []Choice
	// HasCommas says that an item of the list may have commas in it, so that a flag takes one item at a time.
	HasCommas bool

	// set is given the option's name in words, for its refusal.
	set  func(subject, text string) error
	text func() string
	// shown is nil if people are shown the exact text.
	shown func() string
}

// Shape is a type of JSON Schema.
type Shape string

// These are the shapes that a value can have. An array holds strings.
const (
	String  Shape = "string"
	Integer Shape = "integer"
	Boolean Shape = "boolean"
	Array   Shape = "array"
)

// None turns off an option that is off by default.
const None = "none"

// Duration is a length of time, such as 90s.
func Duration(field *time.Duration) Field {
	set := func(subject, text string) error {
		d, err := units.ParseDuration(text)
		if err != nil {
			return fmt.Errorf("the %s: %w", subject, err)
		}
		*field = d
		return nil
	}
	return Field{
		Shape: String, Word: "TIME", Reset: "0",
		set: set, text: unlessZero(field, units.ExactDuration), shown: unlessZero(field, time.Duration.String),
	}
}

// Size is a number of bytes, such as 4GiB. One below least is refused.
func Size(field *uint64, least uint64) Field {
	set := func(subject, text string) error {
		bytes, err := units.ParseSize(text)
		if err != nil || bytes > 0 && bytes < least {
			return fmt.Errorf("the %s is a size such as 512MiB or 4GiB, and at least %s", subject, units.ExactSize(least))
		}
		*field = bytes
		return nil
	}
	return Field{
		Shape: String, Word: "SIZE", Reset: "0",
		set: set, text: unlessZero(field, units.ExactSize), shown: unlessZero(field, humanize.IBytes),
	}
}

// Number is a whole number from least to most.
func Number(field *int, word string, least, most int) Field {
	set := func(subject, text string) error {
		number, err := strconv.Atoi(text)
		if err != nil || number != 0 && (number < least || number > most) {
			return fmt.Errorf("the %s must be a whole number from %d to %d, or 0 for the default", subject, least, most)
		}
		*field = number
		return nil
	}
	return Field{Shape: Integer, Word: word, Reset: "0", set: set, text: unlessZero(field, strconv.Itoa)}
}

// Switch is off until it is turned on.
func Switch(field *bool) Field {
	set := func(subject, text string) error {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("the %s must be true or false", subject)
		}
		*field = on
		return nil
	}
	return Field{Shape: Boolean, Reset: "false", set: set, text: unlessZero(field, strconv.FormatBool)}
}

// Choice is one of the values of an option that has only a few.
type Choice struct {
	Name string
	// Label is what the console calls it.
	Label string
}

// OneOf is one of some choices, in any letter case. The first is the default, and is stored as "".
func OneOf[T ~string](field *T, word string, choices ...Choice) Field {
	f := Field{Shape: String, Word: word, Reset: choices[0].Name, Choices: choices}
	withoutDefault := func(name string) string {
		if name == f.Reset {
			return ""
		}
		return name
	}
	f.set = func(subject, text string) error {
		name := strings.ToLower(text)
		if !slices.Contains(f.choiceNames(), name) {
			return fmt.Errorf("the %s must be %s", subject, oneOf(f.choiceNames()))
		}
		*field = T(withoutDefault(name))
		return nil
	}
	f.text = func() string { return withoutDefault(string(*field)) }
	return f
}

// Parsed is a text that parse checks and puts in its one form. Its errors are shown as they are.
func Parsed[T ~string](field *T, word string, parse func(string) (T, error)) Field {
	return ParsedWithDefault(field, word, None, parse)
}

// ParsedWithDefault is like Parsed, for an option whose default has another name than none.
func ParsedWithDefault[T ~string](field *T, word, reset string, parse func(string) (T, error)) Field {
	set := func(_, text string) error {
		if text == reset {
			*field = ""
			return nil
		}
		value, err := parse(text)
		if err != nil {
			return err
		}
		*field = value
		return nil
	}
	return Field{Shape: String, Word: word, Reset: reset, set: set, text: func() string { return string(*field) }}
}

// ListOf is a list of texts, each of which is read as Parsed reads one. A new list replaces the old.
func ListOf[T ~string](field *[]T, word string, parse func(string) (T, error)) Field {
	set := func(_, text string) error {
		if text == None {
			*field = nil
			return nil
		}
		var items []T
		for _, line := range lines(text) {
			item, err := parse(line)
			if err != nil {
				return err
			}
			items = append(items, item)
		}
		*field = items
		return nil
	}
	text := func() string {
		return strings.Join(xslices.Map(*field, func(item T) string { return string(item) }), "\n")
	}
	return Field{Shape: Array, Word: word + ",...", Reset: None, set: set, text: text}
}

// LinesOf is like ListOf, for at most so many items that may have commas in them.
func LinesOf[T ~string](field *[]T, word string, most int, parse func(string) (T, error)) Field {
	f := ListOf(field, word, parse)
	setItems := f.set
	f.set = func(subject, text string) error {
		if len(lines(text)) > most {
			return fmt.Errorf("the %s can be given at most %d times", subject, most)
		}
		return setItems(subject, text)
	}
	f.Word = word
	f.HasCommas = true
	return f
}

// unlessZero returns a function that formats the field, or returns "" while the field is zero.
func unlessZero[T comparable](field *T, format func(T) string) func() string {
	return func() string {
		var zero T
		if *field == zero {
			return ""
		}
		return format(*field)
	}
}

func (f Field) choiceNames() []string {
	return xslices.Map(f.Choices, func(c Choice) string { return c.Name })
}

// oneOf writes two or more names as "a, b or c".
func oneOf(names []string) string {
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
