package document

import (
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/eml"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/office"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/webpage"
)

// formats lists what can be read. The first that detects a file reads it, so
// formats with a signature come before those that are told by name.
func formats() []format.Format {
	return []format.Format{
		// Formats with a signature.
		pdf.Format(),
		office.Format(),

		// Formats that are text.
		eml.Format(formats),
		webpage.Format(),
	}
}
