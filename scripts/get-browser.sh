#!/bin/sh
# Installs a headless Chromium, unless sweeper already finds a browser.
set -eu

find_browser() {
    .venv/bin/python -c 'from sweeper_browser.locate import find_browser; find_browser(None)'
}

if find_browser 2>/dev/null; then
    exit 0
fi

echo "No Chromium found."
if ! sh scripts/apt-install.sh chromium-headless-shell; then
    echo "apt cannot install it here, so Playwright downloads its own build."
    .venv/bin/playwright install --only-shell chromium || {
        echo "Chromium could not be downloaded. Install Chromium or Chrome with your" \
            "package manager, then run make setup again." >&2
        exit 1
    }
fi

find_browser
