/** A test keeps it equal to package.json's, which a single executable does not have. */
export const OWN_VERSION = 'v0.1.0';

const GO_NAMES: Readonly<Record<string, string>> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le', win32: 'windows' };

export const PLATFORM = [process.platform, process.arch].map((name) => GO_NAMES[name] ?? name).join('/');

export const OWN_VERSION_LINE = `tkadm version: ${OWN_VERSION} (Node.js ${process.version}, ${PLATFORM})`;
