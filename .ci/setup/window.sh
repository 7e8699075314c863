#!/usr/bin/env bash
# What the Chromium suite runs: a browser, a virtual display, the accessibility bus, xdotool and npm.
set -euo pipefail

missing=()
hash chromium 2>/dev/null || hash google-chrome 2>/dev/null || missing+=(chromium)
hash xvfb-run xauth 2>/dev/null || missing+=(xvfb xauth)
hash dbus-run-session 2>/dev/null || missing+=(dbus)
hash xdotool 2>/dev/null || missing+=(xdotool)
hash npm 2>/dev/null || missing+=(npm)
[[ -e /usr/share/dbus-1/services/org.a11y.Bus.service ]] || missing+=(at-spi2-core)

bash "$(dirname "$0")/../apt-install" "${missing[@]}"
