"""An input may bind several endpoints, and shares its connections among threads."""

import re
from pathlib import Path

from peers import SLICES, SimpleConsumer, SimpleSender, block
from processes import ANY_PORT


def test_an_event_is_built_from_all_inputs(chain, tmp_path):
    daemon = chain.serve(more_inputs=[ANY_PORT, f"ipc://{tmp_path}/input"])
    endpoints = [daemon.input, *re.findall(r"also taking input on (\S+)", daemon.log)]
    senders = [SimpleSender(endpoint) for endpoint in endpoints]
    for first, sender in enumerate(senders):
        sender.send_event(0, [block(slice, 60) for slice in range(first, SLICES, 3)])
    summary = SimpleConsumer(daemon.output).result()[1].summary
    assert (summary.flags, summary.clusters) == (0, SLICES * 60)


def test_a_further_input_that_cannot_be_bound_is_named(chain):
    taken = chain.serve().input
    assert f"cannot bind '{taken}'" in chain.start_daemon(more_inputs=[taken]).ends(1)
    assert "cannot bind 'udp://127.0.0.1:1'" in chain.start_daemon(more_inputs=["udp://127.0.0.1:1"]).ends(2)


def test_connections_are_read_by_different_threads(chain):
    daemon = chain.serve()
    consumer = SimpleConsumer(daemon.output)
    senders = []
    for number in range(4):
        senders.append(SimpleSender(daemon.input))
        senders[-1].send_event(number, [], whole_event=True)
        consumer.result()
    # Each of ZeroMQ's threads waits on an epoll instance of its own, which lists its connections.
    port = int(daemon.input.rsplit(":", 1)[1])
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    connections = {f"{int(row[9]):x}" for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "01"}
    watched = [connections & set(re.findall(r"tfd:.* ino:(\w+)", path.read_text()))
               for path in Path(f"/proc/{daemon.pid}/fdinfo").iterdir()]
    assert [len(some) for some in watched if some] == [1] * 4
