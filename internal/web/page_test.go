//go:build browser

package web

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"unstale/internal/stats"
)

// browser is headless Chromium, showing the page of a snapshot that the test changes.
type browser struct {
	t        *testing.T
	ctx      context.Context
	server   *httptest.Server
	mu       sync.Mutex
	snapshot stats.Snapshot
}

func openPage(t *testing.T) *browser {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v; install Chromium to test the status page", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := &browser{t: t, ctx: ctx}
	b.server = httptest.NewServer(Handler(b.current))
	t.Cleanup(b.server.Close)
	b.do(chromedp.EmulateViewport(1200, 800), chromedp.Navigate(b.server.URL))
	return b
}

// current is the snapshot one second on, in which the first rule has sent 500 keys.
func (b *browser) current() stats.Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.snapshot.Time = b.snapshot.Time.Add(time.Second)
	b.snapshot.Rules = append([]stats.Rule(nil), b.snapshot.Rules...)
	if len(b.snapshot.Rules) > 0 {
		b.snapshot.Rules[0].Keys += 500
	}
	return b.snapshot
}

func (b *browser) change(edit func(*stats.Snapshot)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit(&b.snapshot)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// await waits until the JavaScript expression is true.
func (b *browser) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		met, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](condition))
		if met {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s (%v)", condition, err)
		}
	}
}

func (b *browser) awaitText(selector, want string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q).textContent === %q", selector, want))
}

// screenshot is kept by go test -artifacts.
func (b *browser) screenshot(name string) {
	b.t.Helper()
	image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), image, 0o600)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

func TestPage(t *testing.T) {
	b := openPage(t)
	b.awaitText("#reason", "Not yet connected to MySQL and Redis.")
	b.checkFresh()
	b.checkOtherVerdicts()
	b.checkNamesStayText()
	b.checkManyRulesOnAPhone()

	b.server.Close()
	b.awaitText("#verdict", "Unreachable")
	b.screenshot("unreachable")
}

func (b *browser) checkFresh() {
	b.change(func(s *stats.Snapshot) { *s = healthy(); s.Sweeps = nil })
	b.awaitText("#verdict", "Fresh")
	b.awaitText("#lag", "250 ms")
	b.awaitText("#rate", "500")
	b.await(`[...document.querySelectorAll(".plot .line")].filter((line) => line.getBBox().width > 0).length === 2`)
	b.awaitText("#rules .suspect:first-child .label", "shop.brands")
	b.awaitText("#rules tr:not(.suspect) .removed", "2,000")
	b.awaitText("#errors .message", "connection refused")
	b.screenshot("fresh")
}

func (b *browser) checkOtherVerdicts() {
	b.change(func(s *stats.Snapshot) { s.LagSeconds, s.Sweeps = 42, healthy().Sweeps })
	b.awaitText("#verdict", "Behind")
	b.await(`document.querySelector("progress").value === 0.25`)
	b.screenshot("behind")

	b.change(func(s *stats.Snapshot) { s.Links = []stats.Link{{Kind: "mysql", Name: "db:3306"}} })
	b.awaitText("#verdict", "Disconnected")
	b.awaitText("#links .down .name", "db:3306")
	b.screenshot("disconnected")

	b.change(func(s *stats.Snapshot) { *s = healthy(); s.Active, s.Holder = false, "other:9" })
	b.awaitText("#reason", "Ready to take over from other:9.")
	b.screenshot("standby")
}

func (b *browser) checkNamesStayText() {
	const name = `<img src=x id=injected>&amp;`
	b.change(func(s *stats.Snapshot) {
		*s = healthy()
		s.Name, s.Position, s.Links[0].Name = name, name, name
		s.Rules[1].Label, s.Sweeps[0].Rules[0], s.RecentErrors[0].Message = name, name, name
	})
	for _, selector := range []string{"#name", "#position", "#links .name", "#rules .label", "#sweeps .rules", "#errors .message"} {
		b.awaitText(selector, name)
	}
	b.await(`document.getElementById("injected") === null`)
}

func (b *browser) checkManyRulesOnAPhone() {
	b.change(func(s *stats.Snapshot) {
		*s = healthy()
		for i := range uint64(498) {
			label := fmt.Sprintf("warehouse.stock_movements_by_region_and_day_%d", i)
			s.Rules = append(s.Rules, stats.Rule{Label: label, Rows: i << 20, Keys: i << 21, Removed: i << 19})
		}
	})
	b.do(chromedp.EmulateViewport(360, 740))
	b.await(`document.querySelectorAll("#rules tr").length === 500`)
	b.await(`[document.documentElement, ...document.querySelectorAll(".scroll")].every((e) => e.scrollWidth <= e.clientWidth)`)
	b.screenshot("phone")

	b.do(chromedp.Click(chromedp.CSS(`[data-sort="keys"]`)))
	b.awaitText("#rules .label", "warehouse.stock_movements_by_region_and_day_497")
	b.do(chromedp.SendKeys(chromedp.CSS("#filter"), "SHOP."))
	b.awaitText("#rule-count", "2 of 500")
}
