"""Makes each fuzz target's first corpus with the built program. With --run, the targets then take these files, those
in found/, and a fixed series of mutants of each.
usage: seeds.py BUILD_DIR OUTPUT_DIR [--run]"""

import gzip
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD, OUTPUT = (Path(argument).absolute() for argument in sys.argv[1:3])
sys.path.insert(0, str(BUILD / "python"))
from tpctrack.v1 import control_pb2, envelope_pb2, event_pb2, run_pb2, scheduler_pb2  # noqa: E402

MUTANTS = 25
# As in message_target.cpp.
KEEP_INPUT, FEW_OPEN_EVENTS, TIME_OUT, AGAINST_SCALAR, ROLE_SLICES, ROLE_MERGE, DROP = (1 << n for n in range(7))
# As in receipt_target.cpp.
CURRENT_SESSION = SENDER_CONNECTS = 1
FROM_STANDBY, AFTER_TIME_OUT, THEN_RECONNECT = 1, 2, 4
# As in handle_target.cpp.
REGION_BYTES = 4096
# As in report_target.cpp.
THEN_TICK, THEN_TIME_OUT, THEN_DISCONNECT, THEN_PAUSE, THEN_RELOAD = (1 << n for n in range(5))
# Small events, with stubs, kinks and loopers among them: the options of `simulate`.
SAMPLES = {
    "tiny": "--multiplicity 0.3 --clean --seed 2",
    "plain": "--multiplicity 1 --seed 3",
    "no-field": "--multiplicity 1 --bz 0 --seed 4",
    "strong-field": "--multiplicity 0.6 --bz -2 --seed 5",
    "busy": "--multiplicity 2.5 --seed 6",
}


def tpctrack(arguments):
    subprocess.run([BUILD / "bin/tpctrack", *arguments.split()], check=True)


def save(target, name, data):
    (OUTPUT / target).mkdir(parents=True, exist_ok=True)
    (OUTPUT / target / name).write_bytes(data)


def records(path):
    """The serialised envelopes and bodies."""
    found = []
    with open(path, "rb") as file:
        file.seek(16)
        while any(sizes := struct.unpack("<8xII8x", file.read(24))):
            found.append([file.read(size) for size in sizes])
    return found


def only_event(path):
    return event_pb2.Event.FromString(records(path)[1][1])


def frames(head, body):
    return struct.pack("<8xII8x", len(head), len(body)) + head + body


def message(topic, body, **fields):
    head = envelope_pb2.Envelope(version=1, topic=f"TOPIC_{topic}", stream=7, run=1, **fields)
    return frames(head.SerializeToString(), body.SerializeToString())


def save_records(target, name, options, *messages):
    save(target, name, struct.pack("<12xI", options) + b"".join(messages))


def save_messages(name, options, *messages):
    save_records("messages", name, options, *messages)


def two_sources(event):
    """A run in which each side of the detector has a source, whose messages of two events interleave."""
    sides = [range(18), range(18, 36)]
    yield message("RUN_START", run_pb2.RunStart(sources=[{"id": n, "slices": side} for n, side in enumerate(sides)]))
    for source, side in enumerate(sides):
        half = event_pb2.Event(bz=event.bz, blocks=[event.blocks[slice] for slice in side])
        for block in half.blocks:
            block.source = source
        half.blocks[0].parts = 2
        yield from (message("CLUSTERS", half, event=number) for number in (1, 2))
        rest = {"source": source, "slice": side[0], "part": 1, "parts": 2}
        yield message("CLUSTERS", event_pb2.Event(blocks=[rest]), event=1)
    yield from (message("RUN_END", run_pb2.RunEnd(sources=[source], events=2)) for source in (0, 1))


def save_slice_outputs(name):
    """What two daemons of the role "slices" send to a merger."""
    halves = []
    for slices in "0-8", "9-35":
        tpctrack(f"reco {name}.tpc --role slices --slices {slices} -o half.tpc")
        halves += [frames(head, body) for head, body in records("half.tpc")[1:]]
    save_messages(f"merge-{name}", ROLE_MERGE | AGAINST_SCALAR, *halves)


def make_message_seeds():
    for name in SAMPLES:
        event = only_event(f"{name}.tpc")
        if name == "tiny":
            for options in 0, KEEP_INPUT, FEW_OPEN_EVENTS | DROP, TIME_OUT, ROLE_SLICES:
                save_messages(f"sources-{options}", options, *two_sources(event))
            save_messages("results", KEEP_INPUT, message("RESULTS", only_event("tracks.tpc"), whole_event=True))
        event.ClearField("truth")
        save_slice_outputs(name)
        save_messages(name, AGAINST_SCALAR, message("CLUSTERS", event, whole_event=True))


def make_pad_seeds():
    """A time frame and a triggered event: whole, in two parts, and as a result in several bodies."""
    for name, readout in ("frame", "--continuous --collisions 2"), ("pads", "--drift 0.5"):
        tpctrack(f"simulate --events 1 --multiplicity 1 --seed 3 --no-truth {readout} -o {name}.tpc")
        event = only_event(f"{name}.tpc")
        halves = event_pb2.Event(blocks=event.blocks[:18]), event_pb2.Event(bz=0.5, readout=event.readout,
                                                                            blocks=event.blocks[18:])
        save_messages(name, AGAINST_SCALAR, message("CLUSTERS", event, whole_event=True))
        save_messages(f"{name}-parts", KEEP_INPUT, *(message("CLUSTERS", half) for half in (halves[0], *halves)))
        start = frames(*records(f"{name}.tpc")[0])
        save_records("recording", f"{name}-parts", 0, start, *(message("CLUSTERS", half) for half in halves))
    Path("small.toml").write_text(f"[daemon]\nmax_message_bytes = {len(records('frame.tpc')[1][1])}\n")
    tpctrack("reco frame.tpc --config small.toml --keep-clusters -o bodies.tpc")
    save("recording", "bodies", Path("bodies.tpc").read_bytes())


def make_receipt_seeds():
    def receipt(sequence, step=0, session=CURRENT_SESSION, done=None, **fields):
        body = envelope_pb2.Receipt(acknowledgements=[{"stream": 7, "run": 1, **done}] if done else [], **fields)
        return message("RECEIPT", body, session=session, sequence=sequence, event=step)

    start = receipt(1, credit_bytes=12, done={"run_start": True, "events": [0]})
    series = {
        "in-order": [start, receipt(2, done={"events": range(6)}), receipt(3, done={"run_end": True})],
        "gap": [start, receipt(5, done={"events": [3, 3, 99]}), receipt(1, paused=True, credit_bytes=0)],
        "broken": [start, receipt(2, session_broken=True), receipt(3, session=99, done={"run_end": True})],
        "standby": [start, receipt(1, FROM_STANDBY | AFTER_TIME_OUT), receipt(2, FROM_STANDBY | THEN_RECONNECT)],
        "simple": [receipt(0, session=0, done={"events": [1]}), message("HEARTBEAT", envelope_pb2.Receipt())],
    }
    for name, receipts in series.items():
        for options in 0, SENDER_CONNECTS:
            save_records("receipts", f"{name}-{options}", options, *receipts)


def make_handle_seeds():
    def event(sequence, *spans, session=3, connection=0, **handle):
        handles = [{"offset": offset, "size": size, **handle} for offset, size in spans]
        return message("CLUSTERS", event_pb2.Event(), session=session, sequence=sequence, event=sequence,
                       connection=connection, handles=handles)

    start = message("HEARTBEAT", event_pb2.Event(), session=3, sequence=1)
    series = {
        "sound": [event(2, (0, REGION_BYTES)), event(3, (8, 100), (REGION_BYTES, 0)), event(4)],
        "outside": [event(2, (1, REGION_BYTES)), event(1, (2**64 - 1, 2), session=4), event(1, (0, 1), session=5)],
        "foreign": [event(2, (0, 1), token=7), event(1, (0, 1), session=4, file=1), event(1, (0, 1), session=0)],
        "striped": [event(4, connection=2), event(3, (5, 5), connection=1), event(2, connection=3),
                    event(5, session=9, connection=2), event(7, connection=1), event(4, connection=2)],
    }
    for name, messages in series.items():
        save_records("handles", name, 0, start, *messages)


def make_report_seeds():
    def worker(member, tenure, step=THEN_TICK, **fields):
        body = {"tenure": tenure, "input": f"w{member}", "reaches_recorders": True, **fields}
        return message("REPORT", scheduler_pb2.Report(member=member, worker=body), event=step)

    def source(member, held, step=THEN_TICK, **fields):
        runs = [{"run": 1, "held": held, "start": {}, **fields}]
        return message("REPORT", scheduler_pb2.Report(member=member, source={"runs": runs, "reached": range(1, 9)}),
                       event=step)

    def part(number, held, step=THEN_TICK, **fields):
        return source(8 + number, held, step, sources=[number], start={"sources": [{"id": 0}, {"id": 1}]}, **fields)

    events = source(8, [0, 9, 20, 20, 2**64 - 2, 2**64 - 1])
    series = {
        "to-the-end": [events, events, worker(1, 1, sent_results=3, unrecorded_results=2), source(8, [2, 9]),
                       source(8, [], end={"events": 13}), source(8, [], THEN_DISCONNECT | THEN_TIME_OUT, end={})],
        "losses": [report for tenure in range(3, 7) for report in (
            events, events, worker(1, tenure - 1, hung=True), worker(2, 0, THEN_DISCONNECT), worker(1, tenure))],
        "parts": [part(0, [0, 5]), part(1, [3, 8]), part(1, [3, 8], THEN_DISCONNECT | THEN_TIME_OUT), worker(1, 3),
                  part(0, [4, 5]), part(0, [], end={})],
        "control": [events, source(8, [0, 9], THEN_PAUSE), worker(1, 0, resting=True), source(8, [0, 9], THEN_RELOAD),
                    worker(2, 4, producer={"settings_hash": 1}), events, source(9, [5, 1])],
    }
    for name, reports in series.items():
        save_records("reports", name, 0, worker(1, 1), worker(2, 2), *reports)


def make_control_seeds():
    def request(action, **fields):
        return message("CONTROL_REQUEST", control_pb2.ControlRequest(action=f"ACTION_{action}", **fields), sequence=3)

    def reply(**fields):
        return message("CONTROL_REPLY", control_pb2.ControlReply(**fields))

    status = {
        "state": "STATE_SERVING", "not_ready": "why", "senders": 2, "queued_bytes": 9,
        "producer": {"name": "serve", "backend": "cuda", "settings_hash": 5},
        "open_runs": [{"stream": 7, "run": 1, "events": 4}],
        "outputs": [{"endpoint": "ipc://a", "connected": True}, {"endpoint": "ipc://b", "topic": "tracks"}],
        "workers": [{"name": "one", "state": "ready", "results": 3}],
    }
    save_records("control", "pause", 0, request("PAUSE"), request("STATUS"), request("RESUME"))
    save_records("control", "reload", 0, request("RELOAD"), request("PAUSE"), request("RELOAD", force=True))
    save_records("control", "drain", 0, request("DRAIN"))
    save_records("control", "status", 0, reply(status=status))
    save_records("control", "errors", 0, reply(error="it is draining"), reply(error="no", bad_configuration=True))
    save_records("control", "escapes", 0, reply(error="\x1b[2J"), reply(status={**status, "not_ready": "\x1b[2J"}))


def make_http_seeds():
    paths = "/", "/metrics", "/healthz", "/readyz?verbose", "/page/status.json", "/page/event.json", "/%2e%2e/absent"
    for number, path in enumerate(paths):
        save("http", f"get-{number}", f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n".encode())
    save("http", "head", b"HEAD /metrics HTTP/1.0\r\nConnection: keep-alive, Upgrade\r\nUpgrade: h2c\r\n\r\n")
    save("http", "post", b"POST / HTTP/1.1\r\nContent-Length: 4\r\nX-Folded: a\r\n b\r\n\r\nbody")
    save("http", "chunked", b"GET /healthz HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n")


def make_file_seeds():
    for name in "tiny", "plain", "tracks", "bare-tracks", "compressed":
        save("recording", name, Path(f"{name}.tpc").read_bytes())
    save("recording", "joined", Path("tiny.tpc").read_bytes() + Path("bare-tracks.tpc").read_bytes())
    tracks = Path("tracks.tpc").read_bytes()
    save("recording", "damaged", tracks[:100] + bytes(50) + tracks[150:-500] + Path("compressed.tpc").read_bytes())
    # As in damage_target.cpp: kind, offset, size and another number.
    edits = [struct.pack("<4H", kind, 40 + 50 * kind, 90, 16) + b"xyz" * (kind < 2) for kind in range(6)]
    for kind, edit in enumerate([*edits, b"".join(reversed(edits))]):
        save("damage", f"edit-{kind}", edit)

    tpctrack("export tiny.tpc --csv .")
    tables = [Path(f"{name}.csv").read_text().splitlines(keepends=True) for name in ("clusters", "truth", "particles")]
    plain = "\f".join("".join(lines[:6]) for lines in tables)
    save("csv", "plain", plain.encode())
    save("csv", "german", plain.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"))
    save("csv", "numpy", ("# " + plain.replace(",", "  ")).encode())
    save("csv", "quoted", b'Title\n"Event"|note|x|y|z|row|slice|charge\n1e0|"a ""b""\nc"|85|+1|2|0|3.0|9\n')
    save("csv", "gzipped", gzip.compress("".join(tables[0][:6]).encode(), mtime=0))
    save("csv", "pads", b"event,slice,row,pad,time,charge,pad_flags,id\n0,3,9,1.5,400,30,4,7\n0,3,9,60,0.01,9,,2\n")

    tpctrack("export tiny.tpc --o2-dump .")
    settings, event = Path("settings.dump").read_bytes(), Path("event.0.dump").read_bytes()
    save("o2dump", "simulated", settings + event)
    save("o2dump", "one-cluster", settings + event[:12] + struct.pack("<IIhh4f140x", 1, 0, 3, 0, 87, 1, 2, 30))
    save("o2dump", "no-block", settings + event[:8])
    save("o2dump", "skipped-blocks", settings + event + struct.pack("<II24x140xIQ3xII", 9, 1, 15, 3, 4, 1))
    tpctrack("simulate --events 1 --continuous --multiplicity 1 --clean --seed 3 -o native.tpc")
    tpctrack("export native.tpc --o2-dump native")
    save("o2dump", "native", Path("native/settings.dump").read_bytes() + Path("native/event.0.dump").read_bytes())


def make_conditions_seeds():
    table = "first_event,drift_velocity,distortions\n1,0.516,\n2,,map.csv\n"
    for name, phis in ("symmetric", [0]), ("closed", [-3.14159, 0, 3.14159]):
        points = "side,r,phi,z,dr,drphi,dz\n" + "".join(
            f"{side},{r},{phi},{side * z},{r / 400},-0.1,{z / 900:.2f}\n"
            for side in (1, -1) for r in (80, 260) for phi in phis for z in (0, 250))
        save("conditions", name, f"{table}\f{points}".encode())
    Path("map.csv").write_text(points)
    Path("table.csv").write_text("first_event,distortions\n0,map.csv\n")
    tpctrack("reco tiny.tpc --keep-clusters --distortions map.csv --conditions table.csv -o distorted.tpc")
    save("recording", "distorted", Path("distorted.tpc").read_bytes())
    save_messages("distorted", KEEP_INPUT, *(frames(head, body) for head, body in records("distorted.tpc")))


def run(target, scratch):
    files = sorted([*(OUTPUT / target).iterdir(), *Path(__file__).parent.glob(f"found/{target}/*")])
    settings = {"TPCTRACK_FUZZ_TARGET": target, "TPCTRACK_FUZZ_SCRATCH": scratch}
    subprocess.run([BUILD / "tests/fuzzer", str(MUTANTS), *files], check=True, env={**os.environ, **settings})


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for sample, simulation in SAMPLES.items():
        tpctrack(f"simulate --events 1 {simulation} -o {sample}.tpc")
    tpctrack("reco tiny.tpc --keep-clusters --keep-truth -o tracks.tpc")
    tpctrack("reco tiny.tpc -o bare-tracks.tpc")
    tpctrack("reco tiny.tpc --carry compact_tracks,cluster_lists -o compact.tpc")
    save("recording", "compact", Path("compact.tpc").read_bytes())
    tpctrack("reco tiny.tpc --compress -o compressed.tpc")
    make_message_seeds()
    make_pad_seeds()
    make_receipt_seeds()
    make_handle_seeds()
    make_report_seeds()
    make_control_seeds()
    make_http_seeds()
    make_file_seeds()
    make_conditions_seeds()
    if sys.argv[3:] == ["--run"]:
        targets = ("messages", "receipts", "handles", "reports", "control", "http", "recording", "damage", "csv",
                   "conditions", "o2dump")
        for fuzz_target in targets:
            run(fuzz_target, folder)
