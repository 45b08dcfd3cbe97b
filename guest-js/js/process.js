const EventEmitter = require('events');
const system = native('system');
const { addTick } = native('schedule');

const [pid, ppid, version, memoryLimit] = system.identity();
const started = require('internal/origin').monotonic;
const NODE = '/usr/bin/node';

system.expectExitWork();

/** Like Node's, it holds only strings. */
const env = new Proxy(Object.fromEntries(system.environment()), {
  set: (target, name, value) => Reflect.set(target, name, `${value}`),
});

function hrtime([seconds, nanoseconds] = [0, 0]) {
  const elapsed = system.monotonic() - seconds * 1e3 - nanoseconds / 1e6;
  return [Math.floor(elapsed / 1e3), Math.floor((elapsed % 1e3) * 1e6)];
}
hrtime.bigint = () => BigInt(Math.round(system.monotonic() * 1e6));

function memoryUsage() {
  const bytes = system.heapBytes();
  return { rss: bytes, heapTotal: bytes, heapUsed: bytes, external: 0, arrayBuffers: 0 };
}
memoryUsage.rss = system.heapBytes;

function nextTick(callback, ...args) {
  if (typeof callback !== 'function') require('internal/errors').expectType(callback, 'function', 'callback');
  addTick(args.length === 0 ? callback : () => callback(...args));
}

function emitWarning(warning, options) {
  const name =
    warning instanceof Error ? warning.name : (options?.type ?? (typeof options === 'string' ? options : 'Warning'));
  const error = warning instanceof Error ? warning : Object.assign(new Error(warning), { name });
  nextTick(() => {
    console.error(`(node:${pid}) ${name}: ${error.message}`);
    process.emit('warning', error);
  });
}

const process = Object.assign(Object.create(EventEmitter.prototype, { [Symbol.toStringTag]: { value: 'process' } }), {
  title: 'node',
  version,
  versions: { node: version.slice(1) },
  release: { name: 'node' },
  arch: 'x64',
  platform: 'linux',
  pid,
  ppid,
  env,
  argv: [NODE, ...native('engine').mainScript()[2]],
  argv0: 'node',
  execArgv: [],
  execPath: NODE,
  exitCode: undefined,
  cwd: () => system.cwd(),
  chdir: (directory) => system.chdir(directory),
  umask: (mask) => system.umask(typeof mask === 'string' ? parseInt(mask, 8) : mask),
  exit: (status) => require('internal/exit').exit(status ?? undefined),
  abort: () => system.kill(pid, 'ABRT'),
  kill: (target, signal = 'SIGTERM') => (system.kill(target, `${signal}`), true),
  getuid: () => 1000,
  geteuid: () => 1000,
  getgid: () => 1000,
  getegid: () => 1000,
  uptime: () => (system.monotonic() - started) / 1e3,
  cpuUsage: (before) => ({ user: Math.round(process.uptime() * 1e6) - (before?.user ?? 0), system: 0 }),
  constrainedMemory: () => memoryLimit,
  getBuiltinModule: (name) => (require('module').isBuiltin(name) ? require(name.replace(/^node:/, '')) : undefined),
  hrtime,
  memoryUsage,
  nextTick,
  emitWarning,
});

for (const name of ['stdin', 'stdout', 'stderr']) {
  Object.defineProperty(process, name, {
    get: () => require('internal/stdio')[name](),
    enumerable: true,
    configurable: true,
  });
}

const isSignal = (name) => typeof name === 'string' && name.startsWith('SIG');
process.on('removeListener', (name) => isSignal(name) && system.catchSignal(name, process.listenerCount(name) > 0));
process.on('newListener', (name) => isSignal(name) && system.catchSignal(name, true));

module.exports = process;
