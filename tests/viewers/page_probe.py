"""Opens a page in Chromium, acts on it, and prints what it saw as JSON.

The arguments are the page, the browser, and actions: `click:NAME`, `search:TEXT`, `width:PIXELS` or `print:`.
With `no-script:` first, the page's script does not run. The browser is offline throughout.
"""

import json
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

file, browser, *actions = sys.argv[1:]
address = Path(file).as_uri()
seen = {"requests": [], "errors": [], "trees": []}

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=browser, timeout=0)
    page = browser.new_page(offline=True, java_script_enabled="no-script:" not in actions)
    page.set_default_timeout(300_000)
    page.on("request", lambda request: request.url == address or seen["requests"].append(request.url))
    page.on("console", lambda message: seen["errors"].append(message.text))
    page.on("pageerror", lambda error: seen["errors"].append(str(error)))
    page.goto(address)

    def look():
        rows = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        seen["trees"].append(page.eval_on_selector_all("#tree tbody tr", rows))

    look()
    for action, _, text in (action.partition(":") for action in actions):
        if action == "click":
            page.locator("#tree").get_by_text(text, exact=True).first.click()
        elif action == "search":
            page.get_by_role("searchbox").fill(text)
        elif action == "width":
            page.set_viewport_size({"width": int(text), "height": 720})
        elif action == "print":
            page.emulate_media(media="print")
        look()

    seen["text"] = page.inner_text("body")
    seen["tags"] = page.eval_on_selector_all("body *", "all => [...new Set(all.map(it => it.localName))]")
    seen["attributes"] = page.eval_on_selector_all("*", "all => [...new Set(all.flatMap(it => it.getAttributeNames()))]")
    boxes = "all => all.map(it => it.getBoundingClientRect().toJSON())"
    for name, selector in [("labels", "svg text"), ("plots", "svg"), ("pairs", ".pair"), ("badges", ".badge")]:
        seen[name] = page.eval_on_selector_all(selector, boxes)
    seen["paints"] = []
    for scheme in ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        paints = "all => all.map(it => getComputedStyle(it).fill)"
        seen["paints"].append(page.eval_on_selector_all("svg .fill", paints))
print(json.dumps(seen))
