"""The metrics, from a worker and its dispatcher that have passed one event, and the alerts from their file."""

import contextlib
import http.client
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .markdown import code, prose, table

# The other labels' values depend on the installation.
FIXED_LABELS = {"flag", "outcome", "queue", "reason", "state"}
PATIENCE_SECONDS = 60


def scrape(address: str) -> str:
    with contextlib.closing(http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()


def scrape_farm(program: Path) -> list[str]:
    """The worker's metrics, and the dispatcher's."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:

        def start(call: str) -> "subprocess.Popen[str]":
            process = running.enter_context(
                subprocess.Popen([program, *call.split()], cwd=folder, stderr=subprocess.PIPE, text=True))
            running.callback(process.kill)
            return process

        def run(call: str) -> None:
            subprocess.run([program, *call.split()], cwd=folder, capture_output=True, check=True,
                           timeout=PATIENCE_SECONDS)

        def serve(call: str) -> str:
            for line in start(call + " --http 127.0.0.1:0").stderr or []:
                if address := re.search(r" http (\S+)", line):
                    return address[1]
            raise RuntimeError(f"tpctrack {call} did not start")

        Path(folder, "workers").write_text("one ipc://a ipc://b\n")
        addresses = [serve("serve --backend cpu-scalar --input ipc://a --output ipc://b --publish ipc://c"),
                     serve("dispatch --workers workers --input ipc://in --output ipc://out")]
        start("record --from ipc://out -o tracks.tpc")
        run("simulate --events 1 -o events.tpc")
        run("replay events.tpc --to ipc://in")
        texts = [scrape(address) for address in addresses]
    return texts


def families(text: str) -> dict[str, list[str]]:
    """A row for each."""
    rows = {}
    for name, meaning, kind, samples in re.findall(r"# HELP (\w+) (.*)\n# TYPE \w+ (\w+)\n([^#]*)", text):
        labels: dict[str, set[str]] = {}
        for label, value in re.findall(r'(\w+)="([^"]*)"', samples):
            labels.setdefault(label, set()).add(value)
        described = (code(label) + (f" ({', '.join(sorted(values))})" if label in FIXED_LABELS else "")
                     for label, values in sorted(labels.items()) if label != "le")
        rows[name] = [code(name), kind, ", ".join(described), prose(meaning)]
    return dict(sorted(rows.items()))


def alert_rows(rules: str) -> Iterator[list[str]]:
    for rule in rules.split("- alert: ")[1:]:
        keys = dict(re.findall(r"^ {8,10}(expr|for|summary): (?:>-?)?(.*(?:\n {10,}(?!summary:).*)*)", rule, re.M))
        summary = re.sub(r"{{ \$(?:labels\.)?(\w+).*?}}", lambda name: name[1].upper(), keys["summary"].strip('"'))
        yield [code(rule.split()[0]), re.findall(r"severity: (\w+)", rule)[0], prose(summary),
               code(" ".join(keys["expr"].split())), keys.get("for", "")]


def page(program: Path, alerts: Path) -> Iterator[str]:
    worker, dispatcher = map(families, scrape_farm(program))
    header = ["Metric", "Type", "Labels", "Meaning"]
    yield "# Metrics"
    yield ("`serve` and `dispatch` give these at `/metrics`, in Prometheus's text format. A dispatcher counts its "
           "workers' results a second time, so scrape it as a job of its own.")
    yield "## A daemon"
    yield table(header, worker.values())
    yield "## What a dispatcher or scheduler adds"
    yield table(header, (row for name, row in dispatcher.items() if name not in worker))
    yield "## Alerts"
    yield "These are the rules of [`alerts.yml`](../../deploy/prometheus/alerts.yml)."
    yield table(["Alert", "Severity", "Says", "When", "For"], alert_rows(alerts.read_text()))
