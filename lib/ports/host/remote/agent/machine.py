"""What the machine says about itself, and the environment that its programs get."""

import collections
import contextlib
import os
import re
import socket
import struct

# sudo's secure_path often lacks /usr/local/bin, and Flatcar has its programs in /opt/bin.
SYSTEM_FOLDERS = b"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin"
ASSIGNMENT = re.compile(r"""\s*(?:export\s+)?(\w+)=(?:"([^"]*)"|'([^']*)'|([^\s#]*))""", re.ASCII)

# From the kernel's netlink.h, rtnetlink.h, if_link.h, if_addr.h and if.h.
MESSAGE = struct.Struct("=IHHII")
ATTRIBUTE = struct.Struct("=HH")
LINK = struct.Struct("=BxHiII")
ADDRESS = struct.Struct("=BBBBi")
NLMSG_ERROR, NLMSG_DONE, RTM_GETLINK, RTM_GETADDR = 2, 3, 18, 22
REQUEST_ALL = 0x301
IFLA_IFNAME = 3
IFA_ADDRESS, IFA_LOCAL, IFA_LABEL = 1, 2, 3
UP_AND_RUNNING = 0x41


def adopt_system_environment():
    """Makes the outcome the same for root and through sudo, which drops variables and keeps the login's umask."""
    os.umask(0o022)
    system = system_variables("/etc/environment")
    for name, value in system.items():
        if name.lower().endswith(b"_proxy"):
            os.environb.setdefault(name, value)
    folders = b":".join([os.environb.get(b"PATH", b""), system.get(b"PATH", b""), SYSTEM_FOLDERS]).split(b":")
    os.environb[b"PATH"] = b":".join(collections.OrderedDict.fromkeys(filter(os.path.isabs, folders)))


def system_variables(path):
    with contextlib.suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        found = filter(None, map(ASSIGNMENT.match, file))
        return {match[1].encode(): match[match.lastindex].encode() for match in found}
    return {}


def facts():
    system = os.uname()
    return {
        "platform": system.sysname.lower(),
        "hostname": system.nodename,
        "kernel": system.release,
        "isRoot": os.geteuid() == 0,
        "cpus": os.cpu_count(),
        "memory": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        "env": {name.decode(errors="replace"): value.decode(errors="replace") for name, value in os.environb.items()},
        "interfaces": interfaces(),
    }


def interfaces():
    """The addresses of each running interface. It asks the kernel, since `ip` may be missing or too old for JSON."""
    names = {
        index: attributes[IFLA_IFNAME]
        for (_, _, index, flags, _), attributes in kernel_table(RTM_GETLINK, LINK)
        if flags & UP_AND_RUNNING == UP_AND_RUNNING
    }
    found = collections.defaultdict(list)
    for (family, prefix, _, _, index), attributes in kernel_table(RTM_GETADDR, ADDRESS):
        if index in names and family in (socket.AF_INET, socket.AF_INET6):
            name = attributes.get(IFA_LABEL, names[index]).rstrip(b"\0").decode(errors="replace")
            # On a point-to-point link, IFA_ADDRESS is the other end's.
            address = socket.inet_ntop(family, attributes.get(IFA_LOCAL) or attributes[IFA_ADDRESS])
            found[name].append(f"{address}/{prefix}")
    return found


def kernel_table(request, row):
    """Yields each row of a netlink table, as its fixed fields and its attributes."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(MESSAGE.pack(MESSAGE.size + row.size, request, REQUEST_ALL, 1, 0) + bytes(row.size))
        while True:
            for kind, body in records(kernel.recv(2**16), MESSAGE):
                if kind == NLMSG_DONE:
                    return
                if kind == NLMSG_ERROR:
                    code = -struct.unpack_from("=i", body)[0]
                    raise OSError(code, os.strerror(code))
                yield row.unpack_from(body), dict(records(body[row.size :], ATTRIBUTE))


def records(content, header):
    """Splits netlink messages or attributes. Each starts with its length and kind, and is padded to four bytes."""
    while len(content) >= header.size:
        length, kind = header.unpack_from(content)[:2]
        yield kind, content[header.size : length]
        content = content[(length + 3) & ~3 :]


OPERATIONS = {"facts": facts}
