package listing

// readLabels starts a tool's labels from its annotations. As MCP says, a tool that states neither hint is taken to do both.
func (it *Item) readLabels() {
	it.BringsOutside = string(it.Fields.Object("annotations").Get("openWorldHint")) != "false"
	it.Acts = !it.ReadOnly
}
