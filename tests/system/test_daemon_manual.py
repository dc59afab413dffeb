"""What the manual says of the daemon is so."""

import os
import re
import subprocess
import sys

from conftest import BUILD, ROOT
from peers import SimpleSender, all_blocks
from processes import ANY_PORT, PATIENCE


def test_the_protocol_page_s_example_runs(chain):
    daemon = chain.serve()
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.DOTALL)[1]
    endpoints = iter([daemon.input, daemon.output])
    code = re.sub(r"tcp://[\d.:]+", lambda _: next(endpoints), code)
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], env=environment, text=True, timeout=PATIENCE)
    assert "backend:" in printed and "flags:" not in printed
    daemon.wait_for_metric("acknowledged_events_total", 1)


def test_the_operations_page_lists_every_metric_with_its_type(chain):
    daemon = chain.serve("--publish", ANY_PORT)
    sender = SimpleSender(daemon.input)
    sender.send_event(0, all_blocks(60))
    daemon.wait_for_metric("events_total", 1)
    served = dict(re.findall(r"# TYPE (?:tpctrack_)?(\w+) (\w+)", daemon.get("/metrics")[1]))
    rows = re.findall(r"\| (.*) \| (counter|gauge|histogram) \|", (ROOT / "docs/operations.md").read_text())
    assert {name: kind for names, kind in rows for name in re.findall(r"`(\w+)[`{]", names)} == served
