"""Prometheus and promtool, with the files of deploy/, on a running farm."""

import json
import math
import re
import shutil
import subprocess
import urllib.parse

import pytest
from conftest import ROOT, tpctrack  # noqa: F401
from processes import Daemon, free_endpoint, until
from test_direct import Farm
from test_dispatch import dispatch  # noqa: F401

ALERTS = (ROOT / "deploy/prometheus/alerts.yml").read_text()
RULE_TESTS = ROOT / "tests/deploy/alerts_test.yml"
DASHBOARD = json.loads((ROOT / "deploy/grafana/tpctrack.json").read_text())


def promtool(*arguments, **options):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


class Prometheus(subprocess.Popen):
    """Has the shipped configuration, but for its targets and shorter intervals."""

    get = Daemon.get

    def __init__(self, folder, daemons, more_jobs=""):
        shutil.copytree(ROOT / "deploy/prometheus", folder)
        config, targets = folder / "prometheus.yml", folder / "targets/local.yml"
        config.write_text(config.read_text().replace("interval: 10s", "interval: 500ms") + more_jobs)
        line = targets.read_text()
        targets.write_text("".join(
            line.replace("127.0.0.1:9555", daemon.http).replace("-serve", f"-{daemon.args[1]}") for daemon in daemons))
        self.http = free_endpoint().removeprefix("tcp://")
        super().__init__(["prometheus", f"--config.file={config}", f"--storage.tsdb.path={folder}/data",
                          f"--web.listen-address={self.http}", "--log.level=warn"])

    def is_ready(self):
        assert self.poll() is None
        try:
            return self.get("/-/ready")[0] == 200
        except OSError:
            return False

    def query(self, expression):
        status, text = self.get("/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
        assert status == 200, text
        return [float(series["value"][1]) for series in json.loads(text)["data"]["result"]]


@pytest.fixture
def farm(chain, dispatch, tpctrack):  # noqa: F811
    """A worker and its dispatcher, through which events flow."""
    worker = chain.serve()
    dispatcher = dispatch({"one": worker})
    tpctrack("simulate", "--events", 10, "--multiplicity", 3, "-o", "events.tpc")
    chain.record(dispatcher.output, "--no-sync")
    chain.replay(dispatcher.input, "--rate", 20, "--repeat", 10000)
    dispatcher.wait_for_metric("acknowledged_events_total", 1)
    return worker, dispatcher


def test_the_configuration_is_valid_and_every_alert_passes_a_test():
    promtool("check", "config", ROOT / "deploy/prometheus/prometheus.yml")
    promtool("test", "rules", RULE_TESTS)
    assert set(re.findall(r"alert: (\w+)", ALERTS)) == set(re.findall(r"alertname: (\w+)", RULE_TESTS.read_text()))


def test_the_metrics_follow_the_conventions(farm):
    for daemon in farm:
        promtool("check", "metrics", input=daemon.get("/metrics")[1])


def test_every_query_of_the_dashboard_and_the_alerts_has_data(farm, tmp_path):
    queries = [target["expr"].replace("$farm", "local").replace("$__rate_interval", "1m")
               for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
    # The rule tests make their own series up, and would not notice a wrong name or label.
    selectors = re.findall(r"\b(?:up|tpctrack_\w+|process_\w+)\b(?:{.*?})?", ALERTS)
    assert len(queries) > 20 and len(selectors) > 10
    with Prometheus(tmp_path / "prometheus", farm) as prometheus:
        try:
            until(prometheus.is_ready, "Prometheus")
            until(lambda: len(prometheus.query("rate(tpctrack_events_total[1m]) > 0")) == 2, "two scrapes of each")
            for expression in queries + selectors:
                values = prometheus.query(expression)
                assert values and all(map(math.isfinite, values)), expression
            assert prometheus.query('ALERTS{severity="critical", alertstate="firing"}') == []
            farm[1].crash()
            until(lambda: prometheus.query('ALERTS{alertname="TpctrackFarmDown"}'), "an alert")
            # As a Slurm job does when it ends.
            (tmp_path / "prometheus/targets/local.yml").write_text("")
            until(lambda: not prometheus.query('ALERTS{alertname="TpctrackFarmDown"}'), "the targets to go")
        finally:
            prometheus.kill()


def test_prometheus_finds_the_workers_through_their_scheduler(chain, tmp_path):
    scheduled = Farm(chain)
    scheduled.join(), scheduled.join()
    promtool("check", "metrics", input=scheduled.scheduler.get("/metrics")[1])
    job = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.DOTALL)[1]
    job = job.replace("127.0.0.1:9555", scheduled.scheduler.http)
    with Prometheus(tmp_path / "prometheus", [scheduled.scheduler], job) as prometheus:
        try:
            until(prometheus.is_ready, "Prometheus")
            until(lambda: prometheus.query('up{job="tpctrack-serve", farm="main"}') == [1, 1], "both workers")
        finally:
            prometheus.kill()
