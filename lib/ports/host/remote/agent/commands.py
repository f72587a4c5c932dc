"""Programs. Starting one and waiting for it are two requests, so that a third can kill it."""

import subprocess

KILLED = 128

running = {}


def start(key, words):
    pipe = subprocess.PIPE
    running[key] = subprocess.Popen([word.encode() for word in words], stdin=pipe, stdout=pipe, stderr=pipe)


def finish(key, content):
    stdout, stderr = running[key].communicate(content)
    code = running.pop(key).returncode
    return {
        "code": KILLED if code < 0 else code,
        "stdout": stdout.decode(errors="replace"),
        "stderr": stderr.decode(errors="replace"),
    }


OPERATIONS = {"start": start, "finish": finish, "kill": lambda key: running[key].kill()}
