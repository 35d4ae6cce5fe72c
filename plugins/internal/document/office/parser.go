package office

import (
	"encoding/xml"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

const (
	maxDepth = 256
	// These are about what an element and an attribute take in memory, besides their text.
	elementSize, attributeSize = 128, 64
	// maxToken bounds one text or tag, which the decoder holds before it can be counted.
	maxToken = 16 << 20
)

// errEnough ends a walk early, and is no failure.
var errEnough = errors.New("enough was read")

// parser reads the XML of one part.
type parser struct {
	decoder *xml.Decoder
	source  *io.LimitedReader
	budget  *format.Budget
	// held is how much of the budget the elements that it has built take.
	held int
}

func (p part) parse(use func(*parser) error) error {
	err := p.read(func(content io.Reader) error {
		source := &io.LimitedReader{R: transform.NewReader(content, unicode.BOMOverride(transform.Nop))}
		decoder := xml.NewDecoder(source)
		// A part is in UTF-8 or, with a mark that has been dealt with above, in UTF-16.
		decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
		return use(&parser{decoder: decoder, source: source, budget: p.budget})
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// next returns the next token. The end of a part inside an element is damage.
func (x *parser) next() (xml.Token, error) {
	x.source.N = maxToken
	token, err := x.decoder.RawToken()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, format.Damaged("%w", err)
	}
	return token, nil
}

func (x *parser) hold(size int) error {
	x.held += size
	return x.budget.Hold(size)
}

func (x *parser) root() (xml.StartElement, error) {
	for {
		token, err := x.next()
		if start, ok := token.(xml.StartElement); ok || err != nil {
			return start, err
		}
	}
}

// build reads the rest of an element that has begun.
func (x *parser) build(start xml.StartElement, depth int) (*element, error) {
	if depth > maxDepth {
		return nil, format.Damaged("its elements are nested more than %d deep", maxDepth)
	}
	size := elementSize
	for _, a := range start.Attr {
		size += attributeSize + len(a.Value)
	}
	if err := x.hold(size); err != nil {
		return nil, err
	}
	e := &element{name: start.Name.Local, attributes: start.Attr}
	var text []byte
	for {
		token, err := x.next()
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			child, err := x.build(token, depth+1)
			if err != nil {
				return nil, err
			}
			e.children = append(e.children, child)
		case xml.CharData:
			if err := x.hold(len(token)); err != nil {
				return nil, err
			}
			text = append(text, token...)
		case xml.EndElement:
			e.text = string(text)
			return e, nil
		}
	}
}

// rootName returns the name of a part's outermost element.
func (p part) rootName() (name string, err error) {
	err = p.parse(func(x *parser) error {
		start, err := x.root()
		name = start.Name.Local
		return err
	})
	return name, err
}

// tree returns a whole part, which stays counted against the budget.
func (p part) tree() (root *element, err error) {
	err = p.parse(func(x *parser) error {
		start, err := x.root()
		if err != nil {
			return err
		}
		root, err = x.build(start, 0)
		return err
	})
	return root, err
}

// treeIfAny is tree for a part that a file need not have.
func (p part) treeIfAny() (*element, error) {
	if !p.exists() {
		return nil, nil
	}
	return p.tree()
}

// walk visits the children of the element of a name, one at a time, so that a long part is never whole in memory.
func (p part) walk(container string, visit func(*element) error) error {
	return p.parse(func(x *parser) error {
		found, err := x.enter(container)
		if !found {
			return err
		}
		for {
			token, err := x.next()
			if _, ended := token.(xml.EndElement); ended || err != nil {
				return err
			}
			if start, ok := token.(xml.StartElement); ok {
				if err := x.visitOne(start, visit); err != nil {
					return err
				}
			}
		}
	})
}

// enter reads on to the start of the first element of a name, and reports whether there is one.
func (x *parser) enter(name string) (bool, error) {
	for depth := 0; ; {
		token, err := x.next()
		if err != nil {
			return false, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local == name {
				return true, nil
			}
			depth++
		case xml.EndElement:
			depth--
			if depth <= 0 {
				return false, nil
			}
		}
	}
}

func (x *parser) visitOne(start xml.StartElement, visit func(*element) error) error {
	defer func() {
		x.budget.Release(x.held)
		x.held = 0
	}()
	e, err := x.build(start, 0)
	if err != nil {
		return err
	}
	return visit(e)
}
