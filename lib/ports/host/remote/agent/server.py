"""Answers requests until its input ends. frames.ts describes the format.

Requests run at the same time, except that those of one lane run in order. So the caller can send the next piece of a
file without waiting for the answer to the last.
"""

import collections
import errno
import json
import os
import signal
import socket
import struct
import sys
import threading
import time

import commands
import files
import machine
import network

OPERATIONS = {**commands.OPERATIONS, **files.OPERATIONS, **machine.OPERATIONS, **network.OPERATIONS}
LENGTHS = struct.Struct(">II")
# Twice the caller's own timeout, since a caller that is busy misses some.
CALLER_BEATS = 10

heard = threading.Event()
output_lock = threading.Lock()
lanes_lock = threading.Lock()
lanes = {}


def serve(greeting, beat_seconds, is_login):
    if is_login:
        machine.adopt_system_environment()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, leave)
    try:
        write(greeting.encode())
        in_background(beat, beat_seconds)
        in_background(watch_caller, beat_seconds * CALLER_BEATS)
        while True:
            request = next_request()
            heard.set()
            if request["operation"] != "beat":
                enqueue(request)
    except EOFError:
        leave()
    finally:
        files.discard_drafts()


def leave(*_signal):
    """Exits without waiting for any thread. The kernel drops the locks and the connections."""
    files.discard_drafts()
    os._exit(0)


def in_background(work, *args):
    threading.Thread(target=work, args=args, daemon=True).start()


def read_exactly(size):
    content = sys.stdin.buffer.read(size)
    if len(content) < size:
        raise EOFError
    return content


def next_request():
    head_size, body_size = LENGTHS.unpack(read_exactly(LENGTHS.size))
    request = json.loads(read_exactly(head_size).decode())
    if request["hasBytes"]:
        request["args"].append(read_exactly(body_size))
    return request


def enqueue(request):
    lane = request.get("lane", request["id"])
    with lanes_lock:
        if lane in lanes:
            lanes[lane].append(request)
            return
        lanes[lane] = collections.deque([request])
    in_background(work_off, lane)


def work_off(lane):
    while True:
        with lanes_lock:
            if not lanes[lane]:
                del lanes[lane]
                return
            request = lanes[lane].popleft()
        answer(request)


def answer(request):
    try:
        result = OPERATIONS[request["operation"]](*request["args"])
    except Exception as error:
        send({"id": request["id"], "error": getattr(error, "strerror", None) or str(error), "code": code_of(error)})
        return
    if isinstance(result, bytes):
        send({"id": request["id"], "hasBytes": True}, result)
    else:
        send({"id": request["id"], "result": result})


def code_of(error):
    """The code that Node.js has for the same error."""
    if isinstance(error, socket.gaierror):
        return "EAI_AGAIN" if error.errno == socket.EAI_AGAIN else "ENOTFOUND"
    return errno.errorcode.get(getattr(error, "errno", None))


def beat(seconds):
    """Shows that the agent is alive. A ping from the caller could wait behind a large file."""
    while True:
        time.sleep(seconds)
        send({})


def watch_caller(seconds):
    """A caller that lost its power or its network never closes the connection, and would keep its locks for hours."""
    while heard.wait(seconds) or not network.holds_lock():
        heard.clear()
    leave()


def send(reply, body=b""):
    head = json.dumps(reply).encode()
    write(LENGTHS.pack(len(head), len(body)), head, body)


def write(*parts):
    try:
        with output_lock:
            sys.stdout.buffer.write(b"".join(parts))
            sys.stdout.buffer.flush()
    except OSError:
        leave()
