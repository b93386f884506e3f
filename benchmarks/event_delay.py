"""Times events from a sandbox to the browser's page, on a real `./lab up`. Exits 1 if p99 is above the target.

A task prints the machine's clock, and the Run page reads the same clock as each line joins its timeline.
So a sample covers the guest, the runner, the database, Redis, the websocket and the page's script.
"""

import argparse
import shutil
import statistics
import sys

from playwright.sync_api import Page, sync_playwright

from tests.browser import steps
from tests.environment import TESTS_DIR
from tests.live import Site

TARGET_P99_MS = 250
LINES = 800
LINES_PER_S = 40
# Lines printed before the page has its socket would time the page's loading.
LEAD_IN_S = 6

TASK = f"""import os, random, time
time.sleep({LEAD_IN_S})
for _ in range({LINES}):
    os.write(1, b"%.3f\\n" % (time.time() * 1000))
    time.sleep(random.expovariate({LINES_PER_S}))
"""
OBSERVER = """() => {
  window.delays = [];
  new MutationObserver((changes) => {
    const now = Date.now();
    for (const row of changes.flatMap((change) => [...change.addedNodes])) {
      if (!row.dataset.seq) continue;
      for (const stamp of row.lastChild.textContent.match(/\\d{13}\\.\\d+/g) ?? []) delays.push(now - stamp);
    }
  }).observe(document.getElementById("events"), { childList: true, subtree: true });
}"""


def measure(page: Page) -> list[float]:
    """Two runs at once, each watched by a page of its own."""
    steps.launch(page, providers=["docker", "gvisor"], code=TASK)
    watchers = []
    for tile in page.locator(".tile").all():
        watchers.append(watcher := page.context.new_page())
        watcher.goto(tile.get_attribute("href") or "")
        watcher.evaluate(OBSERVER)
    for watcher in watchers:
        watcher.wait_for_selector('#events [data-kind="finished"]', state="attached", timeout=120_000)
    delays_ms = [delay for watcher in watchers for delay in watcher.evaluate("delays")]
    if len(delays_ms) != LINES * len(watchers):
        sys.exit(f"{len(delays_ms)} lines were timed, not {LINES * len(watchers)}, so there is no figure.")
    return delays_ms


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    data_dir = TESTS_DIR / "event-delay"
    with Site(data_dir, timeout_s=600) as site, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(base_url=site.url).new_page()
        steps.sign_in(page, "student", site.passwords["student"])
        delays_ms = measure(page)
    p99_ms = statistics.quantiles(delays_ms, n=100)[-1]
    print(
        f"{len(delays_ms)} lines: median {statistics.median(delays_ms):.0f} ms, p99 {p99_ms:.0f} ms, "
        f"slowest {max(delays_ms):.0f} ms. The target for p99 is {TARGET_P99_MS} ms."
    )
    sys.exit(p99_ms > TARGET_P99_MS)


if __name__ == "__main__":
    main()
