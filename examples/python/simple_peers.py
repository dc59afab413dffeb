#!/usr/bin/python3
"""A simple sender and consumer, with ZeroMQ and Protobuf alone. usage: simple_peers.py [INPUT OUTPUT]

They have no session, so they cannot mend a lost connection. docs/protocol.md has the rules for peers that can."""

import random
import sys
from typing import Any

import zmq
from tpctrack.v1 import envelope_pb2 as wire, event_pb2


def send(socket: Any, topic: Any, body: Any, **fields: Any) -> None:
    envelope = wire.Envelope(version=1, topic=topic, **fields)
    socket.send_multipart([envelope.SerializeToString(), body.SerializeToString()])


input_endpoint, output_endpoint = sys.argv[1:] or ["tcp://127.0.0.1:5555", "tcp://127.0.0.1:5556"]
context = zmq.Context()
sender, consumer = context.socket(zmq.DEALER), context.socket(zmq.DEALER)
sender.connect(input_endpoint)
consumer.connect(output_endpoint)

event = event_pb2.Event(bz=0.5)
for slice in range(36):
    event.blocks.add(slice=slice)  # id, row, x, y, z and charge go here
send(sender, wire.TOPIC_CLUSTERS, event, stream=random.getrandbits(64), run=1, event=0)

send(consumer, wire.TOPIC_RECEIPT, wire.Receipt())  # "I am here"
while True:
    first_frame, body = consumer.recv_multipart()
    head = wire.Envelope.FromString(first_frame)
    done = wire.Acknowledgement(stream=head.stream, run=head.run, run_start=head.topic == wire.TOPIC_RUN_START,
                                run_end=head.topic == wire.TOPIC_RUN_END)
    if head.topic == wire.TOPIC_RESULTS:
        print(event_pb2.Event.FromString(body).summary)
        done.events.append(head.event)
    send(consumer, wire.TOPIC_RECEIPT, wire.Receipt(acknowledgements=[done]))
    if done.events:
        break
