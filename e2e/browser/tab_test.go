//go:build browser

// Package browser uses the console in Chromium, as a person would.
package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/e2e/harness/chromium"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	password = "correct horse battery"
	patience = time.Minute
	// hostile would break out of an element or an attribute, and says so in the page if it does.
	hostile = `"'></textarea><img class=injected src=x onerror=alert(1)>`
)

// tab is a browser of its own. A script error or a breach of the content policy fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string

	mu     sync.Mutex
	faults []string
}

func newTab(t *testing.T, url string) *tab {
	b := &tab{t: t, url: url}
	t.Cleanup(func() { assert.Empty(t, b.takeFaults()) }) // It runs once the browser has ended.
	b.ctx, _ = chromedp.NewContext(chromium.Allocator(t), chromedp.WithListener(b.notice))
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b *tab) notice(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		if strings.Contains(e.Entry.Text, "Content Security Policy") {
			b.faults = append(b.faults, e.Entry.Text)
		}
	}
}

func (b *tab) takeFaults() (faults []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults, b.faults = b.faults, nil
	return faults
}

// setUp starts a gateway, and makes its operator's account at the link that is printed for that.
func setUp(t *testing.T, flags ...string) (*harness.Installation, *tab) {
	t.Parallel()
	p := harness.Install(t)
	p.Env = append(p.Env, "PATCHBAY_STARTER_SERVERS=on")
	b := newTab(t, p.Serve(flags...).URL)
	b.open(regexp.MustCompile(`/join/\S+`).FindString(p.Run("person", "setup")))
	b.look("set-up")
	b.fill("email", "ada@example.com", "name", "Ada Lovelace", "password", password)
	b.press("Create account")
	return p, b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func eval[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	require.NoError(b.t, err, args...)
	return value
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.url + strings.TrimPrefix(path, b.url)))
}

// await outlasts a page that goes away under it.
func (b *tab) await(format string, args ...any) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+fmt.Sprintf(format, args...)+")")); met {
			return
		}
		if time.Now().After(deadline) {
			require.FailNow(b.t, "never came true: "+fmt.Sprintf(format, args...), b.text("main"))
		}
	}
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, `[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, selector)
}

func (b *tab) value(name string) string {
	b.t.Helper()
	return eval[string](b, `document.getElementsByName(%q)[0].value`, name)
}

// fill takes pairs of a field's name and its value.
func (b *tab) fill(pairs ...string) {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		eval[bool](b, `{
			const field = [...document.getElementsByName(%q)].findLast(e => e.type != "hidden");
			field.value = %q;
			field.dispatchEvent(new Event("input", {bubbles: true}));
		}`, pairs[i], pairs[i+1])
	}
}

func (b *tab) tick(selector string) {
	b.t.Helper()
	// At the window's edge, a control can lie under the bar that has the form's buttons.
	eval[bool](b, `document.querySelector(%q)?.scrollIntoView({block: "center"}), true`, selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// click uses the mouse on the last visible control with that label, or whose first line it is.
func (b *tab) click(label string) {
	b.t.Helper()
	at := eval[[]float64](b, `{
		const named = e => e.checkVisibility() && (e.ariaLabel ?? (e.querySelector("strong") ?? e).innerText).trim() == %q;
		const control = [...(document.querySelector(".dialog:popover-open") ?? document).querySelectorAll("a, button, summary")].findLast(named);
		control?.scrollIntoView({block: "center"});
		const box = control?.getBoundingClientRect();
		box ? [box.x + box.width/2, box.y + box.height/2] : [];
	}`, label)
	require.NotEmpty(b.t, at, "nothing is called %q in:\n%s", label, b.text("body"))
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// press clicks, and waits for the next page.
func (b *tab) press(label string) {
	b.t.Helper()
	eval[bool](b, `document.body.old = true`)
	b.click(label)
	b.await(`!document.body.old && document.readyState == "complete"`)
}

// look checks a page in each theme and on a phone. With PATCHBAY_SCREENSHOTS, it saves pictures in that folder.
func (b *tab) look(name string) {
	b.t.Helper()
	assert.Zero(b.t, eval[int](b, `document.querySelectorAll(".injected").length`), "%s: text became markup", name)
	assert.Empty(b.t, eval[[]string](b, `[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].filter(e => !e.labels.length && !e.ariaLabel).map(e => e.name)`), "%s: fields with no label", name)
	for _, view := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}}})
		require.NoError(b.t, err)
		b.do(chromedp.EmulateViewport(view.width, 800))
		assert.LessOrEqual(b.t, eval[int64](b, `document.documentElement.scrollWidth`), view.width, "%s scrolls sideways", name)
		if folder := os.Getenv("PATCHBAY_SCREENSHOTS"); folder != "" {
			eval[bool](b, `scrollTo(0, 0), true`)
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(b.t, os.MkdirAll(folder, 0o755))
			require.NoError(b.t, os.WriteFile(filepath.Join(folder, name+"."+view.name+".png"), picture, 0o644))
		}
	}
}
