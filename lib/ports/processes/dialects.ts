// How a shell starts and recognizes processes on each system. A process is its id and its start time, since ids are
// used again. Its record also has the inode of its folder, so that a copy of the folder owns nothing.

/** The shell code that differs between systems. */
export interface Dialect {
  /**
   * Shell functions. Each returns 1 for what has ended, and more when it cannot tell.
   * - `enter FOLDER` goes to the folder of the `.pid` files, and comes first.
   * - `identity PID` prints what a `.pid` file holds.
   * - `group_of RECORD` prints the process group of the recorded process, which also holds what a wrapper script started.
   * - `signal_group SIGNAL GROUP` signals a group. A zombie has ended.
   */
  readonly functions: string;
  /** What a `.pid` file holds. */
  readonly record: RegExp;
  /** The command that runs a script from its input in a new process group. */
  readonly detachedShell: readonly string[];
  /** The programs that this needs, for a hint. */
  readonly needs: string;
}

/** Small container images have no `ps`. Start times count from the boot, and a zombie may still have other threads. */
const LINUX: Dialect = {
  functions: `enter() { cd "$1" && tkadm_folder=$(stat -c %d:%i .); }
identity() {
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null && read -r boot </proc/sys/kernel/random/boot_id || return 1
  set -- "$1" \${stat##*) }
  [ "$2" != Z ] || [ "\${19}" -gt 1 ] || return 1
  echo "$1 \${21} $boot $tkadm_folder"
}
group_of() {
  { read -r stat <"/proc/\${1%% *}/stat"; } 2>/dev/null && [ "$(identity "\${1%% *}")" = "$1" ] || return 1
  set -- \${stat##*) }
  [ "$3" -gt 1 ] && echo "$3"
}
signal_group() {
  kill -s "$1" -- "-$2" 2>/dev/null
  cat /proc/[0-9]*/stat 2>/dev/null | grep -aqE "\\) ([^Z] [0-9]+ $2|Z [0-9]+ $2( [^ ]+){14} ([2-9]|[1-9][0-9]+)) "
}`,
  record: /^[1-9]\d* \d+ \S+ \d+:\d+$/,
  detachedShell: ['setsid', 'sh', '-s'],
  needs: "util-linux's setsid",
};

/** macOS has no /proc and no setsid. `ps` prints times by the locale and the zone, so both are fixed. */
const PORTABLE: Dialect = {
  functions: `enter() { cd "$1" && set -- $(ls -di .) && tkadm_folder=$1; }
identity() {
  row=$(LC_ALL=C TZ=UTC0 ps -o stat= -o lstart= -p "$1") || return
  set -- "$1" $row
  case $2 in Z* | '') return 1 ;; esac
  echo "$1 $7-$4-$5-$6 $tkadm_folder"
}
group_of() {
  found=$(identity "\${1%% *}") || return
  [ "$found" = "$1" ] || return 1
  row=$(ps -o pgid= -p "\${1%% *}") || return
  [ $row -gt 1 ] && echo $row
}
signal_group() {
  kill -s "$1" -- "-$2" 2>/dev/null
  rows=$(ps -A -o pgid= -o stat=) || return 2
  echo "$rows" | grep -qE "^ *$2 +[^Z ]"
}`,
  record: /^[1-9]\d* \S+ \d+$/,
  // Job control gives a background job its own group.
  detachedShell: ['bash', '-c', 'set -m; sh -s <&0 & wait $!'],
  needs: 'bash and ps',
};

/** @param platform as Node names it */
export function dialectOf(platform: string): Dialect {
  return platform === 'linux' ? LINUX : PORTABLE;
}
