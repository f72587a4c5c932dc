"""Files, with the behaviour of local-files.ts. The system gets paths as UTF-8 bytes, whatever the locale."""

import contextlib
import errno
import os
import shutil
import stat

TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFSOCK: "socket"}

readers = {}
drafts = {}


def unless_missing(read, *other_codes):
    """Makes `read` return nothing for a path that is not there."""

    def operation(path, *args):
        try:
            return read(path, *args)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, *other_codes):
                return None
            raise

    return operation


def text(name):
    return name.decode(errors="replace")


def read_file(path, limit):
    content = bytearray()
    with open(path.encode(), "rb") as file:
        # For a file in /proc/sys, the kernel sets aside as much memory as is asked for.
        for piece in iter(lambda: file.read(65536), b""):
            content += piece
            if len(content) > limit:
                raise ValueError(f"it is larger than the limit of {limit // 2**20} MiB")
    return bytes(content)


def open_reader(key, path):
    readers[key] = open(path.encode(), "rb", buffering=0)  # noqa: SIM115 (a later request closes it)


def describe(path):
    found = os.stat(path.encode())
    return {
        "type": TYPES.get(stat.S_IFMT(found.st_mode), "other"),
        "mode": stat.S_IMODE(found.st_mode),
        "size": found.st_size,
        "modifiedAt": found.st_mtime * 1000,
    }


def resolve(path):
    # On its own, realpath also answers for what is not there.
    os.stat(path)
    return os.path.realpath(path)


def make_directory(path, mode):
    if os.path.isdir(path):
        return
    parent = os.path.dirname(path.rstrip(b"/"))
    if parent:
        make_directory(parent, 0o755)
    try:
        os.mkdir(path, mode)
    except OSError:
        # Another write may have made it meanwhile.
        if not os.path.isdir(path):
            raise


def remove(path):
    found = unless_missing(os.lstat)(path)
    if found and stat.S_ISDIR(found.st_mode):
        shutil.rmtree(path)
    elif found:
        os.unlink(path)


class Draft:
    """A file that is written under another name, and gets its own only when it is whole."""

    def __init__(self, path, mode):
        self.target = unless_missing(resolve)(path.encode()) or path.encode()
        self.previous = unless_missing(os.stat)(self.target)
        if self.previous and stat.S_IFMT(self.previous.st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
            raise ValueError(f"{path} is not a regular file")
        folder, name = os.path.split(self.target)
        self.folder = folder or b"."
        self.path = os.path.join(folder, b"." + name + b".tkadm-new")
        self.mode = mode
        self.file = None

    def open(self):
        unless_missing(os.unlink)(self.path)
        self.file = os.fdopen(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, self.mode), "wb")
        if self.previous and os.geteuid() == 0:
            os.fchown(self.file.fileno(), self.previous.st_uid, self.previous.st_gid)
        os.fchmod(self.file.fileno(), self.mode)

    def commit(self, is_exclusive):
        self.file.flush()
        os.fsync(self.file.fileno())
        self.file.close()
        (rename_unless_taken if is_exclusive else os.rename)(self.path, self.target)
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def unlink(self):
        # A disk that failed the write may fail this too, and must not hide why. The next write clears the draft.
        with contextlib.suppress(OSError):
            os.unlink(self.path)


def rename_unless_taken(draft, target):
    try:
        os.link(draft, target)
    except FileExistsError:
        raise
    except OSError:
        # FAT and some network file systems have no hard links. There, an empty file claims the name.
        os.close(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        os.rename(draft, target)
    else:
        os.unlink(draft)


@contextlib.contextmanager
def draft_of(key):
    """A draft is discarded at its first failure, so that no later request can commit a file with a gap."""
    try:
        yield drafts[key]
    except Exception:
        discard_draft(key)
        raise


def open_draft(key, path, mode):
    drafts[key] = Draft(path, mode)
    with draft_of(key) as draft:
        draft.open()


def append(key, content):
    with draft_of(key) as draft:
        draft.file.write(content)


def commit_draft(key, is_exclusive):
    with draft_of(key) as draft:
        draft.commit(is_exclusive)
    del drafts[key]


def discard_draft(key):
    draft = drafts.pop(key, None)
    if draft and draft.file:
        draft.unlink()
        with contextlib.suppress(OSError):
            draft.file.close()


def discard_drafts():
    for draft in list(drafts.values()):
        draft.unlink()


OPERATIONS = {
    "readFile": unless_missing(read_file),
    "stat": unless_missing(describe),
    "list": unless_missing(lambda path: [text(name) for name in sorted(os.listdir(path.encode()))]),
    "realPath": unless_missing(lambda path: text(resolve(path.encode()))),
    "readLink": unless_missing(lambda path: text(os.readlink(path.encode())), errno.EINVAL),
    "makeDirectory": lambda path, mode: make_directory(path.encode(), mode),
    "remove": lambda path: remove(path.encode()),
    "rename": lambda old, new: os.rename(old.encode(), new.encode()),
    "openReader": open_reader,
    "read": lambda key, size: readers[key].read(size),
    "closeReader": lambda key: readers.pop(key).close(),
    "openDraft": open_draft,
    "append": append,
    "commitDraft": commit_draft,
    "discardDraft": discard_draft,
}
