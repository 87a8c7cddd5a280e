//go:build browser

// Package browser tests the page and the report in headless Chromium.
package browser

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// patience is how long a step may take on a busy machine.
const patience = 30 * time.Second

// tab is a browser tab that fails its test at the first step that goes wrong.
type tab struct {
	testing.TB
	ctx context.Context
}

// browser is the one Chromium that all the tests share, since starting it takes longer than most of them.
var browser context.Context

func TestMain(m *testing.M) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		log.Fatalf("these tests need Chromium: %v", err)
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1400, 1000), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // Chromium does not start as root with its sandbox
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	defer stop()
	browser, stop = chromedp.NewContext(ctx)
	defer stop()
	if err := chromedp.Do(browser); err != nil {
		panic(err)
	}
	m.Run()
}

// newTab opens a tab. Any console message fails the test, unless
// wantFailedRequests is set and it only reports a request that failed.
func newTab(t testing.TB, wantFailedRequests bool) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if !wantFailedRequests || m.Source != "network" {
				t.Errorf("console: %v", m)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		reading.Wait()
	})
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T any](b tab, expression string) T {
	b.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return result
}

// until waits for an expression to be true. It polls from outside, since the
// page's policy forbids the eval that polling from inside would need.
func (b tab) until(expression string) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		// An error is not final, as the page may be reloading.
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("never true (%v): %s\n%s", err, expression, evaluate[string](b, "document.body.innerText"))
		}
	}
}

func (b tab) shows(text string) {
	b.Helper()
	b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// draws waits for a chart to have pixels in a colour of the style sheet.
func (b tab) draws(chart, colour string) {
	b.Helper()
	b.until(fmt.Sprintf(`(() => {
		const canvas = document.querySelector('%s canvas');
		if (!canvas?.width) return false;
		const hex = getComputedStyle(document.body).getPropertyValue("--%s");
		const want = [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16));
		const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", { willReadFrequently: true });
		copy.drawImage(canvas, 0, 0);
		const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
		let found = 0;
		for (let i = 0; i < data.length; i += 4) found += data[i + 3] > 100 && want.every((v, c) => Math.abs(data[i + c] - v) < 8);
		return found > 20;
	})()`, chart, colour))
}

// set changes a form control as a user would.
func (b tab) set(selector, value string) {
	b.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`{
		const input = document.querySelector(%q);
		input.value = %q;
		input.dispatchEvent(new Event("input", { bubbles: true }));
	}`, selector, value)))
}

func (b tab) run(script string) {
	b.Helper()
	b.do(chromedp.Evaluate[chromedp.Void]("{" + script + "}"))
}

// poll makes the page ask for a new sample now, as it does when its tab comes to the front.
func (b tab) poll() { b.run(`document.dispatchEvent(new Event("visibilitychange"))`) }

// text returns the script for the text of the first element that a selector finds.
func text(selector string) string {
	return fmt.Sprintf(`(document.querySelector(%q)?.innerText ?? "")`, selector)
}

// has waits for an element to show each of some texts.
func (b tab) has(selector string, texts ...string) {
	b.Helper()
	for _, want := range texts {
		b.until(fmt.Sprintf("%s.includes(%q)", text(selector), want))
	}
}

// lacks waits for an element not to show a text.
func (b tab) lacks(selector, unwanted string) {
	b.Helper()
	b.until(fmt.Sprintf("!%s.includes(%q)", text(selector), unwanted))
}

// press clicks the button with a data-key.
func (b tab) press(key string) {
	b.Helper()
	b.do(chromedp.Click(fmt.Sprintf("button[data-key=%q]", key)))
}

func (b tab) pressed(key string) {
	b.Helper()
	b.until(fmt.Sprintf(`document.querySelector('[data-key=%q]')?.ariaPressed === "true"`, key))
}

// retype replaces the text of a field by keyboard.
func (b tab) retype(selector, keys string) {
	b.Helper()
	b.do(chromedp.Focus(selector))
	b.run("document.activeElement.select()")
	b.do(chromedp.KeyEvent(keys))
}
