const memory = () => native('system').identity()[3];

const SIGNALS =
  `HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU
  URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`.split(/\s+/);

module.exports = {
  EOL: '\n',
  devNull: '/dev/null',
  constants: {
    errno: Object.fromEntries(
      Object.entries(require('internal/errors').ERROR_NAMES).flatMap(([number, name]) =>
        name ? [[name, +number]] : [],
      ),
    ),
    signals: Object.fromEntries(SIGNALS.map((name, index) => [`SIG${name}`, index + 1])),
  },
  arch: () => 'x64',
  availableParallelism: () => 1,
  cpus: () => [{ model: 'WebAssembly', speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],
  endianness: () => 'LE',
  freemem: () => memory() - native('system').heapBytes(),
  homedir: () => require('process').env.HOME ?? '/workspace',
  hostname: () => uname('-n'),
  loadavg: () => [0, 0, 0],
  machine: () => uname('-m'),
  networkInterfaces: () => ({}),
  platform: () => 'linux',
  release: () => uname('-r'),
  tmpdir: () => require('process').env.TMPDIR?.replace(/(.)\/$/, '$1') || '/tmp',
  totalmem: memory,
  type: () => 'Linux',
  uptime: () => require('process').uptime(),
  userInfo: () => ({ uid: 1000, gid: 1000, username: 'user', homedir: '/workspace', shell: '/bin/bash' }),
  version: () => uname('-v'),
};

function uname(option) {
  return require('child_process').execFileSync('/usr/bin/uname', [option], { encoding: 'utf8' }).trim();
}
