"""CURVE on every socket, with keys from keygen."""

import stat

import pytest
import zmq
from peers import all_blocks, envelope, results_in
from processes import ANY_PORT, PATIENCE
from tpctrack.v1 import envelope_pb2, event_pb2

SERVER = ["--key", "server.key", "--allow", "allowed"]
CLIENT = ["--key", "client.key", "--server-key", "server.pub"]
STRANGERS = {
    "no key": [],
    "an unlisted key": ["--key", "stranger.key", "--server-key", "server.pub"],
    "the wrong server key": ["--key", "client.key", "--server-key", "stranger.pub"],
}


@pytest.fixture(autouse=True)
def keys(tpctrack, tmp_path):
    for name in "server", "client", "stranger":
        tpctrack("keygen", name)
    allow(tmp_path, "client", "server")
    tpctrack("simulate", "--events", 5, "-o", "events.tpc")


def allow(folder, *names):
    (folder / "new").write_text("# who may\n\n" + "".join((folder / f"{name}.pub").read_text() for name in names))
    (folder / "new").replace(folder / "allowed")


def key_in(path):
    return path.read_text().split()[1].encode()


def test_keygen_writes_a_private_pair_and_replaces_none(tpctrack, tmp_path):
    secret = key_in(tmp_path / "server.key")
    assert zmq.curve_public(secret) == key_in(tmp_path / "server.pub") != key_in(tmp_path / "client.pub")
    assert stat.S_IMODE((tmp_path / "server.key").stat().st_mode) == 0o600
    assert "never replaced" in tpctrack("keygen", "server", status=2).stderr
    assert key_in(tmp_path / "server.key") == secret


def test_a_farm_with_keys_on_every_hop_gives_reco_s_tracks(chain, tpctrack, tmp_path):
    worker = chain.serve(key="server.key", allow="allowed")
    farm = chain.dispatch([worker], *SERVER, "--server-key", "server.pub", "--publish", ANY_PORT, control=ANY_PORT)
    copy = chain.record(farm.published, "--topic", "results", *CLIENT, file="copy.tpc")
    copy.wait_for_log("subscribed")
    record = chain.record(farm.output, *CLIENT)
    chain.replay(farm.input, *CLIENT).ends()
    assert "warning" not in record.ends() + copy.ends() + farm.log + worker.log
    tpctrack("reco", "events.tpc", "-o", "reco.tpc")
    tracks = [[event.tracks for _, event in results_in(tmp_path / f"{name}.tpc")] for name in ("reco", "chain", "copy")]
    assert tracks[0] == tracks[1] == tracks[2]
    assert key_in(tmp_path / "server.key") not in (tmp_path / "chain.tpc").read_bytes()
    assert farm.ctl("drain", *CLIENT)["acknowledged_events"] == 5
    farm.ends()


@pytest.mark.parametrize("keys_shown", STRANGERS.values(), ids=STRANGERS)
def test_a_stranger_gets_into_no_socket_and_is_told_so(chain, tmp_path, keys_shown):
    daemon = chain.serve(*SERVER, "--publish", ANY_PORT, control=ANY_PORT)
    chain.replay(daemon.input, *CLIENT)
    daemon.wait_for_metric("events_total", 5)
    for stranger in [
        chain.replay(daemon.input, *keys_shown),
        chain.record(daemon.output, *keys_shown),
        chain.record(daemon.published, "--topic", "results", *keys_shown, file="copy.tpc"),
    ]:
        stranger.wait_for_log("the handshake with .* failed")
    assert "the handshake with" in daemon.ctl("pause", *keys_shown, status=1)
    daemon.wait_for_log("refused a connection")
    daemon.wait_for_metric("refused_connections_total", 1)
    status = daemon.ctl("status", *CLIENT)
    assert (status["state"], status["senders"], status["pending_events"]) == ("serving", 1, 5)
    assert not any(output["connected"] for output in status["outputs"])


def test_a_client_with_a_key_does_not_talk_to_a_daemon_without(chain):
    daemon = chain.serve()
    chain.replay(daemon.input, *CLIENT).wait_for_log("it has no key")
    assert daemon.metrics()["received_bytes_total"] == 0


def test_the_list_is_read_for_each_connection_and_a_faulty_one_admits_nobody(chain, tmp_path):
    daemon = chain.serve(*SERVER, control=ANY_PORT)
    replay = chain.replay(daemon.input, *STRANGERS["an unlisted key"])
    replay.wait_for_log("it does not allow this key")
    assert key_in(tmp_path / "stranger.pub").decode() in daemon.log
    allow(tmp_path, "stranger")
    daemon.wait_for_metric("events_total", 5)
    daemon.ctl("status", *CLIENT, status=1)
    (tmp_path / "allowed").unlink()
    daemon.ctl("status", *STRANGERS["an unlisted key"], status=1)
    assert "cannot read the keys" in daemon.log


def test_a_heading_in_the_list_holds_a_key_to_one_socket(chain, tmp_path):
    monitor, operator = ((tmp_path / f"{name}.pub").read_text() for name in ("stranger", "client"))
    (tmp_path / "allowed").write_text(f"[publish]\n{monitor}[control]  # operators\n{operator}[input]\n{operator}")
    daemon = chain.serve(*SERVER, "--publish", ANY_PORT, control=ANY_PORT)
    watching = STRANGERS["an unlisted key"]
    chain.record(daemon.published, "--topic", "tracks", *watching, file="copy.tpc").wait_for_log("subscribed")
    assert "does not allow this key" in daemon.ctl("drain", *watching, status=1)
    chain.record(daemon.output, *CLIENT).wait_for_log("does not allow this key")
    chain.replay(daemon.input, *CLIENT)
    daemon.wait_for_metric("events_total", 5)
    assert daemon.ctl("status", *CLIENT)["state"] == "serving"
    (tmp_path / "allowed").write_text(f"[controls]\n{operator}")
    assert "allowed:1: a heading is one of" in chain.start_daemon(*SERVER).ends(2)


def test_the_side_that_binds_holds_the_list(chain):
    daemon = chain.serve(*CLIENT, input="connect:ipc://in", output="connect:ipc://out")
    record = chain.record("bind:ipc://out", *SERVER)
    chain.replay("bind:ipc://in", *SERVER).ends()
    assert "recorded 5 events" in record.ends()
    daemon.stop()


def test_a_user_s_own_sender_takes_the_keys_as_they_are_written(chain, tmp_path):
    daemon = chain.serve(*SERVER)
    with zmq.Context.instance().socket(zmq.DEALER) as sender:
        sender.linger = PATIENCE * 1000
        for option, file in ("secret", "client.key"), ("public", "client.pub"), ("server", "server.pub"):
            setattr(sender, f"curve_{option}key", key_in(tmp_path / file))
        sender.connect(daemon.input)
        body = event_pb2.Event(bz=0.5, blocks=all_blocks(60)).SerializeToString()
        sender.send_multipart([envelope(envelope_pb2.TOPIC_CLUSTERS), body])
        daemon.wait_for_metric("tracks_total", 36)


@pytest.mark.parametrize("arguments, cause", [
    (["--key", "server.key"], "needs --allow"),
    (["--allow", "allowed"], "need --key"),
    (["--key", "server.pub", "--allow", "allowed"], "server.pub:1: this is not 'secret KEY'"),
    (["--key", "server.key", "--allow", "client.key"], "client.key:1: this is not 'public KEY'"),
    (["--key", "server.key", "--allow", "absent"], "cannot read the keys in absent"),
    (["--key", "stranger.key", "--allow", "allowed"], "every user can read"),
    (SERVER, "needs --server-key"),
])
def test_keys_that_are_half_given_or_faulty_stop_the_start(chain, tmp_path, arguments, cause):
    (tmp_path / "stranger.key").chmod(0o644)
    log = chain.start_daemon(*arguments, output="connect:ipc://out").ends(2)
    assert cause in log and key_in(tmp_path / "client.key").decode() not in log
