/**
 * What runs on the other machine, in Python since a shell cannot open sockets and nodes rarely have Node.js.
 * Each line of input is `[id, operation, ...arguments]`, and is answered by `{id, result}` or `{id, error, code}`.
 * Bytes travel as base64. It ends with its input, which also drops its locks and connections.
 * Its argument is the seconds between the empty lines that show it to be alive. A ping could wait behind a large file.
 */
export const AGENT = `
import base64, errno, json, os, shutil, socket, stat, subprocess, sys, threading, time
held, writing = {}, threading.Lock()
text, data = lambda b: base64.b64encode(b).decode(), base64.b64decode

def unless_missing(read, *also):
    def operation(path):
        try: return read(path)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR) + also: raise
    return operation

def read_file(path):
    with open(path, 'rb') as file: return text(file.read())

def describe(path):
    found = os.stat(path)
    kind = {stat.S_IFREG: 'file', stat.S_IFDIR: 'directory', stat.S_IFSOCK: 'socket'}.get(stat.S_IFMT(found.st_mode), 'other')
    return {'type': kind, 'mode': stat.S_IMODE(found.st_mode), 'size': found.st_size, 'modifiedAt': found.st_mtime * 1000}

def write_file(path, content, mode):
    folder, name = os.path.split(os.path.realpath(path))
    target, draft = os.path.join(folder, name), os.path.join(folder, '.' + name + '.tkadm-new')
    remove(draft)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), 'wb') as file:
            os.chmod(draft, mode)
            if os.geteuid() == 0 and os.path.exists(target): os.chown(draft, os.stat(target).st_uid, os.stat(target).st_gid)
            file.write(data(content)); file.flush(); os.fsync(file.fileno())
        os.rename(draft, target)
    finally: remove(draft)
    parent = os.open(folder, os.O_RDONLY); os.fsync(parent); os.close(parent)

def make_directory(path, mode):
    os.makedirs(os.path.dirname(path), 0o755, True); os.makedirs(path, mode, True)

def remove(path):
    if os.path.isdir(path) and not os.path.islink(path): shutil.rmtree(path)
    elif os.path.lexists(path): os.unlink(path)

def facts():
    system, links = os.uname(), json.loads(subprocess.check_output(['ip', '-json', 'address']).decode())
    addresses = lambda link: ['%s/%d' % (a['local'], a['prefixlen']) for a in link.get('addr_info', [])]
    return {'platform': system.sysname.lower(), 'hostname': system.nodename, 'kernel': system.release,
        'isRoot': os.geteuid() == 0, 'cpus': os.cpu_count(), 'env': dict(os.environ),
        'memory': os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES'),
        'interfaces': {link['ifname']: addresses(link) for link in links if 'UP' in link['flags']}}

def start(key, argv):
    held[key] = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

def finish(key, content):
    out, err = [stream.decode('utf8', 'replace') for stream in held[key].communicate(data(content))]
    code = held.pop(key).returncode
    return {'code': 128 if code < 0 else code, 'stdout': out, 'stderr': err}

def connect(key, address):
    if 'path' in address: opened = socket.socket(socket.AF_UNIX); opened.connect(address['path'])
    else:
        opened = socket.create_connection((address['host'], address['port']))
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    held[key] = opened

def listen(key, family, address):
    server = socket.socket(getattr(socket, family))
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind(tuple(address) if isinstance(address, list) else address); server.listen(1)
    held[key] = server

def close(key):
    opened = held.pop(key)
    try: opened.shutdown(socket.SHUT_RDWR)
    finally: opened.close()

operations = {
    'facts': facts, 'readFile': unless_missing(read_file), 'stat': unless_missing(describe), 'list': unless_missing(os.listdir),
    'realPath': unless_missing(lambda path: os.stat(path) and os.path.realpath(path)),
    'readLink': unless_missing(os.readlink, errno.EINVAL), 'writeFile': write_file, 'makeDirectory': make_directory,
    'remove': remove, 'rename': os.rename, 'start': start, 'finish': finish, 'kill': lambda key: held[key].kill(),
    'connect': connect, 'listen': listen, 'close': close, 'end': lambda key: held[key].shutdown(socket.SHUT_WR),
    'send': lambda key, content: held[key].sendall(data(content)), 'receive': lambda key: text(held[key].recv(65536)),
    'resolveName': lambda name: sorted({found[4][0] for found in socket.getaddrinfo(name, None)}),
}

def answer(number, name, *arguments):
    try: reply = {'result': operations[name](*arguments)}
    except Exception as error:
        code = 'ENOTFOUND' if isinstance(error, socket.gaierror) else errno.errorcode.get(getattr(error, 'errno', None))
        reply = {'error': getattr(error, 'strerror', None) or repr(error), 'code': code}
    with writing: print(json.dumps(dict(reply, id=number)), flush=True)

def beat():
    while True:
        time.sleep(float(sys.argv[1]))
        with writing: print(flush=True)

threading.Thread(target=beat, daemon=True).start()
for line in sys.stdin.buffer: threading.Thread(target=answer, args=json.loads(line.decode()), daemon=True).start()
os._exit(0)
`;
