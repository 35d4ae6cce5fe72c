package untrusted

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// leaf is a string, a number or a member's name in a JSON value.
type leaf struct {
	// name is that of the nearest member around it.
	name     string
	text     string
	isNumber bool
	isName   bool
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// maxNesting is how often JSON is looked for inside a string of JSON.
const maxNesting = 3

// walk visits the leaves of a JSON value, and those of any JSON that one of its strings holds.
func walk(value jsontext.Value, name string, nesting int, visit func(leaf)) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), lenient...)
	// outer has, for each open object or array, the name of the member around it.
	var outer []string
	for {
		container, seen := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			return
		}
		switch kind := token.Kind(); {
		case kind == '{' || kind == '[':
			outer = append(outer, name)
		case kind == '}' || kind == ']':
			name = outer[len(outer)-1]
			outer = outer[:len(outer)-1]
		case container == '{' && seen%2 == 0:
			name = token.String()
			visit(leaf{name: outer[len(outer)-1], text: name, isName: true})
		case kind == '0':
			visit(leaf{name: name, text: token.String(), isNumber: true})
		case kind == '"':
			walkText(token.String(), name, nesting, visit)
		}
	}
}

func walkText(text, name string, nesting int, visit func(leaf)) {
	if nesting < maxNesting && len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		if inner := jsontext.Value(text); inner.IsValid(lenient...) {
			walk(inner, name, nesting+1, visit)
			return
		}
	}
	visit(leaf{name: name, text: text})
}
