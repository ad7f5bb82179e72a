"""The command line that Chromium gets beyond Playwright's own."""

from collections.abc import Sequence

# A second --enable-features or --disable-features replaces Playwright's, so its features are named
# again. Several keep Chromium from calling Google. A test compares these lists with Playwright's.
_PLAYWRIGHT_ENABLES = ("CDPScreenshotNewSurface", "SkipListAccountsWithoutGaiaCookies")
_PLAYWRIGHT_DISABLES = (
    *("AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync"),
    *("DestroyProfileOnBrowserClose", "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades"),
    *("LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    *("PaintHolding", "PreconnectToSearch", "SuppressFullscreenFromUnfocusedView"),
    *("TcpPortRandomizationWin", "ThirdPartyStoragePartitioning"),
    *("msEdgeUpdateLaunchServicesPreferredVersion", "msForceBrowserSignIn"),
)
# In full Chromium each of these starts a renderer for every context, and no trial ever uses it.
_IDLE_RENDERERS = (
    "SpareRendererForSitePerProcess",
    *("WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "WebUIOmniboxPopup"),
)


def switches(allowed_hosts: Sequence[str], *, force_webmcp: bool = True) -> list[str]:
    enabled = ("WebMCP", *_PLAYWRIGHT_ENABLES) if force_webmcp else _PLAYWRIGHT_ENABLES
    found = [
        f"--enable-features={','.join(enabled)}",
        f"--disable-features={','.join((*_IDLE_RENDERERS, *_PLAYWRIGHT_DISABLES))}",
        # As in the headless shell, every frame then reports on the page's CDP session. A session of
        # its own would attach too late for the tools of the frames nested in a cross-site one.
        "--disable-site-isolation-trials",
        # With no GPU to use, compositing through an emulated one only costs time.
        "--disable-gpu-compositing",
        # Keeps the page's console, which may hold a login's secrets, out of the session's log.
        "--enable-logging=stderr",
        "--log-level=1",
    ]
    if allowed_hosts:
        # The resolver also sees redirects, workers and WebSockets, which request routing misses.
        exclusions = "".join(f", EXCLUDE {host}" for host in allowed_hosts)
        found += [f"--host-resolver-rules=MAP * ~NOTFOUND{exclusions}", "--no-proxy-server"]
    return found
