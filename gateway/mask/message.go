package mask

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// Message masks a result of MCP, or the params of a server's notification or question. It leaves the
// words of the protocol and binary content alone, and looks inside base64 that holds text.
//
// known is JSON that the client has already, such as the tool's output schema or the URI that it asked
// for. A member's name or a URI that stands in it is left alone too.
func (m *Masker) Message(message wire.Object, known []byte) (wire.Object, Found) {
	if m == nil {
		return message, nil
	}
	masked, found := m.rewriteMessage(message, known)
	return masked, m.named(found)
}

func (m *Masker) rewriteMessage(message wire.Object, known []byte) (wire.Object, kindSet) {
	var found kindSet
	for i, member := range message {
		value, kinds := m.rewrite(member.Value, frame{shape: envelope, member: member.Name, isTop: true}, known)
		if kinds == 0 {
			continue
		}
		if found == 0 {
			message = slices.Clone(message)
		}
		message[i].Value = value
		found |= kinds
	}
	return message, found
}

// shape says who chose the names in an object.
type shape uint8

const (
	// data is a server's own, so all of it may be masked.
	data shape = iota
	// envelope is an object of MCP.
	envelope
	// questions are envelopes under names that the client sends back.
	questions
	// schema is in the JSON Schema of a question.
	schema
)

// frame is an open object or array. An array has the frame of the member that holds it.
type frame struct {
	shape shape
	// member is the name that was read last.
	member string
	// isTop says that the object is the message itself.
	isTop bool
	// isQuestion says that it is one of the questions within a message.
	isQuestion bool
}

// inData is the frame of a value that is no part of MCP.
var inData = frame{}

// object returns the frame of an object that is the value of the frame's member.
func (f frame) object() frame {
	switch f.shape {
	case data, schema:
		return frame{shape: f.shape}
	case questions:
		return frame{shape: envelope}
	}
	switch f.member {
	case "content", "contents", "resource", "messages", "annotations", "icons", "completion", "modelPreferences", "toolChoice", "tools":
		return frame{shape: envelope}
	case "params", "elicitations":
		return frame{shape: envelope, isQuestion: true}
	case "inputRequests":
		return frame{shape: questions}
	case "requestedSchema", "inputSchema", "outputSchema":
		return frame{shape: schema}
	}
	return inData
}

// role says how a string or number is masked.
type role uint8

const (
	ordinary role = iota
	// fixed is left as it is, since a client would not understand it otherwise.
	fixed
	// uri must stay a valid URI.
	uri
	// blob is base64.
	blob
)

func (f frame) roleOf(isName, isString bool) role {
	isWholeValue := f.isTop && (f.member == "data" || f.member == "structuredContent")
	switch {
	case f.shape == data || isWholeValue:
		return ordinary
	case isName || !isString:
		return fixed
	}
	switch f.member {
	case "type", "role", "audience", "mimeType", "resultType", "cacheScope", "requestState", "method", "mode", "level", "lastModified",
		"progressToken", "elicitationId", "toolUseId", "id", "includeContext", "format", "required", "$schema", "$ref":
		return fixed
	case "url":
		if f.isTop || f.isQuestion { // A person is asked to open it, and its one-time code is what it is for.
			return fixed
		}
	case "uri", "src":
		return uri
	case "blob", "data":
		return blob
	}
	return ordinary
}

// rewriteBlob masks inside base64 that holds text. In an image, a placeholder would hide nothing and break the file.
func (m *Masker) rewriteBlob(token []byte) ([]byte, kindSet) {
	// A look at its start spares decoding all of an image.
	const sampleSize = 512
	if len(token) > sampleSize {
		if head, err := decodeBase64(string(token[1:][:sampleSize])); err == nil && !isText(head) {
			return nil, 0
		}
	}
	content, err := decodeBase64(wire.Text(token))
	if err != nil { // It is no base64 after all.
		return m.rewrite(token, inData, nil)
	}
	if !isText(content) {
		return nil, 0
	}
	masked, found := m.rewriteText(content)
	if found == 0 {
		return nil, 0
	}
	return wire.Quote(base64.StdEncoding.EncodeToString(masked)), found
}

func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
}

func isText(content []byte) bool { return strings.HasPrefix(http.DetectContentType(content), "text/") }
