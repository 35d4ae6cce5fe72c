package budget

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// ReadResult is the tool that reads on in a result that was cut.
const ReadResult = "read_result"

// ToolName returns ReadResult, with a number after it if the reader has another tool of that name.
func ToolName(isTaken func(name string) bool) string {
	name := ReadResult
	for number := 2; isTaken(name); number++ {
		name = fmt.Sprint(ReadResult, "_", number)
	}
	return name
}

// Definition returns the definition of ReadResult, under a name from ToolName.
func Definition(name string) jsontext.Value {
	return jsontext.Value(`{"name":"` + name + `","description":"Read more of a tool's result that was cut for being long, without calling the tool again. ` +
		`Search it or select by path if you can, since paging through all of it takes many calls.",` +
		`"inputSchema":{"type":"object","properties":{` +
		`"id":{"type":"string","description":"The id that the cut result gave."},` +
		`"path":{"type":"string","description":"Selects from JSON, as in rows[3].name, rows[10:20] or rows[*].id. $ is all of it."},` +
		`"search":{"type":"string","description":"Text to find, in any letter case. Gives each match with its offset and what is around it."},` +
		`"offset":{"type":"integer","minimum":0,"description":"The character to start at, in the result or in what path selects. 0 if left out."},` +
		`"limit":{"type":"integer","minimum":1,"description":"The most characters to give. As many as are allowed if left out."}},` +
		`"required":["id"]},"annotations":{"readOnlyHint":true,"openWorldHint":false}}`)
}
