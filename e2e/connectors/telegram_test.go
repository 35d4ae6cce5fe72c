package connectors

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins/telegram/telegramtest"
)

func TestTelegramSendsLongMarkdownAndAPDF(t *testing.T) {
	t.Parallel()
	bot, p := telegramtest.Start(t), harness.Install(t)
	add(p, "files", "files", nil)
	add(p, "pdf", "pdf", nil)
	add(p, "telegram", "telegram", at(bot.URL, telegramtest.Token))

	blocks := []string{"# Report 📈"}
	for i := 0; utf8.RuneCountInString(strings.Join(blocks, "\n\n")) < 40_000; i++ {
		blocks = append(blocks, fmt.Sprintf("## Week %d", i), strings.Repeat("Sales are **up** 🎉 and the team 👩‍👩‍👧 is well. ", 20)+"Done.",
			"| Region | Mood |\n|---|---|\n| North | 😀 |\n| South | 🇵🇹 |")
	}
	p.Run("call", "telegram__send_message", "chat_id="+telegramtest.Group, "text="+strings.Join(blocks, "\n\n"))
	p.Run("call", "pdf__markdown_to_pdf", "markdown=# Q3", "name=q3.pdf")
	p.Run("call", "telegram__send_document", "chat_id=@team", "file=q3.pdf", "caption=The **full** report")

	messages := bot.Messages()[1:]
	require.Len(t, messages, 3)
	assert.Equal(t, blocks, strings.Split(messages[0].Markdown+"\n\n"+messages[1].Markdown, "\n\n"))
	assert.Equal(t, "The <b>full</b> report", messages[2].HTML)
	assert.Equal(t, telegramtest.File{Name: "q3.pdf", Content: []byte(p.Try("file", "download", "q3.pdf", "-").Stdout)}, messages[2].File)
}
