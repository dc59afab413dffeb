"""Debian's Chromium and Firefox, headless, for the tests of the pages and for scripts/page-frames."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.firefox.service import Service as FirefoxService

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1400,900"]


def start_chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    # It will not start as root with its sandbox.
    options.arguments.extend(FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []))
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver") or "chromedriver"), options=options)


def start_firefox() -> webdriver.Firefox:
    """Debian has no geckodriver; conda-forge does."""
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or "firefox-esr"
    options.arguments.append("-headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    service = FirefoxService(shutil.which("geckodriver") or "geckodriver", log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)
