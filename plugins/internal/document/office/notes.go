package office

import "slices"

// notes gathers what a reader is to be told of a document, each thing once.
type notes []string

func (n *notes) add(sentence string) {
	if !slices.Contains(*n, sentence) {
		*n = append(*n, sentence)
	}
}

func (n *notes) list() []string { return *n }
