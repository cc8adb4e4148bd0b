"""Opens a page in Chromium or Firefox, acts on it, and prints what it saw as JSON.

The arguments are the page, the browser, and actions: `click:NAME`, `focus:NAME`, `press:KEY`, `search:TEXT`,
`width:PIXELS`, `scroll:PIXELS`, `back:` (which leaves the page and returns) or `print:`. With `no-script:` first, the
page's script does not run. The browser is offline throughout.

Firefox cannot be made to list its requests for files, to stop scripts, or to emulate print and dark mode.
"""

import json
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

BOXES = {
    "labels": "svg text",
    "plots": "svg",
    "pairs": ".pair",
    "badges": ".badge",
    "header": "#tree thead",
    "names": "#tree tbody th",
    "cells": "#tree tbody td",
    "ranks": ".ranks li",
}

file, browser, *actions = sys.argv[1:]
address = Path(file).as_uri()
seen = {"requests": [], "errors": [], "trees": [], "focus": []}

with sync_playwright() as playwright:
    if "firefox" in Path(browser).name:
        # This channel drives an ordinary Firefox, and not Playwright's own build.
        # Playwright would not notice a page that Back takes from the cache, so that is turned off.
        prefs = {"browser.sessionhistory.max_total_viewers": 0}
        browser = playwright.firefox.launch(channel="moz-firefox", executable_path=browser, timeout=0, firefox_user_prefs=prefs)
    else:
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
        seen["focus"].append(page.eval_on_selector_all("button:focus", "all => all[0]?.textContent"))

    look()
    for action, _, text in (action.partition(":") for action in actions):
        named = page.locator("#tree").get_by_text(text, exact=True).first
        if action == "click":
            named.click()
        elif action == "focus":
            named.focus()
        elif action == "press":
            page.keyboard.press(text)
        elif action == "search":
            page.get_by_role("searchbox").fill(text)
        elif action == "width":
            page.set_viewport_size({"width": int(text), "height": 720})
        elif action == "scroll":
            page.evaluate(f"scrollBy(0, {text})")
        elif action == "back":
            page.goto("about:blank")
            page.go_back()
        elif action == "print":
            page.emulate_media(media="print")
        look()

    seen["text"] = page.inner_text("body")
    seen["search"] = page.eval_on_selector_all("input", "all => all[0]?.value")
    seen["width"] = page.evaluate("document.documentElement.scrollWidth")
    seen["tags"] = page.eval_on_selector_all("body *", "all => [...new Set(all.map(it => it.localName))]")
    seen["attributes"] = page.eval_on_selector_all("*", "all => [...new Set(all.flatMap(it => it.getAttributeNames()))]")
    boxes = "all => all.map(it => it.getBoundingClientRect().toJSON()).filter(box => box.width > 0)"
    for name, selector in BOXES.items():
        seen[name] = page.eval_on_selector_all(selector, boxes)
    seen["paints"] = []
    for scheme in ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        paints = "all => all.map(it => getComputedStyle(it).fill)"
        seen["paints"].append(page.eval_on_selector_all("svg .fill", paints))
print(json.dumps(seen))
