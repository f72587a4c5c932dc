"""Connections from this machine, and the listening sockets that serve as locks."""

import contextlib
import errno
import socket

sockets = {}
locks = set()


@contextlib.contextmanager
def closed_on_failure(opened):
    try:
        yield opened
    except Exception:
        opened.close()
        raise


def connect(key, address):
    if "path" in address:
        with closed_on_failure(socket.socket(socket.AF_UNIX)) as opened:
            opened.connect(address["path"].encode())
    else:
        opened = socket.create_connection((address["host"], address["port"]))
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sockets[key] = opened


def listener(family, address):
    with closed_on_failure(socket.socket(family)) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind(address)
        server.listen(1)
    return server


def try_port(port, address):
    """Fails if no server could listen there."""
    if address is not None:
        family, _, _, _, place = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
        listener(family, place).close()
        return
    try:
        listener(socket.AF_INET6, ("::", port)).close()
    except OSError as error:
        # A machine may be without IPv6.
        if error.errno == errno.EADDRINUSE:
            raise
    listener(socket.AF_INET, ("0.0.0.0", port)).close()


def lock(key, address):
    sockets[key] = listener(socket.AF_UNIX, address)
    locks.add(key)


def holds_lock():
    return any(key in sockets for key in list(locks))


def resolve_name(name):
    addresses = [found[4][0] for found in socket.getaddrinfo(name, None)]
    return sorted(set(addresses), key=addresses.index)


OPERATIONS = {
    "connect": connect,
    "send": lambda key, content: sockets[key].sendall(content),
    "receive": lambda key, size: sockets[key].recv(size),
    "endSending": lambda key: sockets[key].shutdown(socket.SHUT_WR),
    "endReceiving": lambda key: sockets[key].shutdown(socket.SHUT_RD),
    "close": lambda key: sockets.pop(key).close(),
    "tryPort": try_port,
    "lock": lock,
    "resolveName": resolve_name,
}
