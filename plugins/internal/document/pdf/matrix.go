package pdf

import (
	"math"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/layout"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/object"
)

// matrix is an affine transformation, in the order in which PDF writes one.
type matrix struct{ a, b, c, d, e, f float64 }

func identity() matrix { return translation(0, 0) }

func translation(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y} }

// matrixOf reads an array. Anything else gives the identity.
func matrixOf(v object.Value) matrix {
	if v.Len() != 6 {
		return identity()
	}
	return matrix{v.At(0).Float(), v.At(1).Float(), v.At(2).Float(), v.At(3).Float(), v.At(4).Float(), v.At(5).Float()}
}

// then applies m first and n second.
func (m matrix) then(n matrix) matrix {
	return matrix{
		m.a*n.a + m.b*n.c, m.a*n.b + m.b*n.d,
		m.c*n.a + m.d*n.c, m.c*n.b + m.d*n.d,
		m.e*n.a + m.f*n.c + n.e, m.e*n.b + m.f*n.d + n.f,
	}
}

func (m matrix) apply(x, y float64) layout.Point {
	return layout.Point{X: x*m.a + y*m.c + m.e, Y: x*m.b + y*m.d + m.f}
}

// rectangle has its sides parallel to the page's.
type rectangle struct{ left, bottom, right, top float64 }

func rectangleOf(v object.Value) rectangle {
	return between(layout.Point{X: v.At(0).Float(), Y: v.At(1).Float()}, layout.Point{X: v.At(2).Float(), Y: v.At(3).Float()})
}

func between(p, q layout.Point) rectangle {
	return rectangle{min(p.X, q.X), min(p.Y, q.Y), max(p.X, q.X), max(p.Y, q.Y)}
}

func (r rectangle) width() float64  { return r.right - r.left }
func (r rectangle) height() float64 { return r.top - r.bottom }

// isNear reports whether a point is inside, or at most margin outside. It is false for a point that is not a number.
func (r rectangle) isNear(p layout.Point, margin float64) bool {
	return r.left-margin <= p.X && p.X <= r.right+margin && r.bottom-margin <= p.Y && p.Y <= r.top+margin
}

func rotation(degrees int) matrix {
	sin, cos := math.Sincos(float64(degrees) * math.Pi / 180)
	return matrix{a: cos, b: sin, c: -sin, d: cos}
}
