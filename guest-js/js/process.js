const EventEmitter = require('events');
const system = native('system');
const { addTick } = native('schedule');

const [pid, ppid, version, memoryLimit] = system.identity();
const started = require('internal/origin').monotonic;
const NODE = '/usr/bin/node';

system.expectExitWork();

/** Like Node's, it holds only strings, and a change of `TZ` takes effect at once. */
const env = new Proxy(Object.fromEntries(system.environment()), {
  set(target, name, value) {
    if (name === 'TZ') changeZone(`${value}`);
    return Reflect.set(target, name, `${value}`);
  },
  deleteProperty(target, name) {
    if (name === 'TZ') changeZone('UTC');
    return Reflect.deleteProperty(target, name);
  },
});

function changeZone(name) {
  if (name !== require('internal/intl/zones').localZone()) require('internal/local_time').follow(name);
}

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

function resourceUsage() {
  const uncounted = `sharedMemorySize unsharedDataSize unsharedStackSize minorPageFault majorPageFault swappedOut fsRead
    fsWrite ipcSent ipcReceived signalsCount voluntaryContextSwitches involuntaryContextSwitches`.split(/\s+/);
  const zeros = Object.fromEntries(uncounted.map((name) => [name, 0]));
  return {
    userCPUTime: process.cpuUsage().user,
    systemCPUTime: 0,
    maxRSS: Math.ceil(system.heapBytes() / 1024),
    ...zeros,
  };
}

function nextTick(callback, ...args) {
  if (typeof callback !== 'function') require('internal/errors').expectType(callback, 'function', 'callback');
  addTick(args.length === 0 ? callback : () => callback(...args));
}

function emitWarning(warning, options, givenCode) {
  const {
    type: name = 'Warning',
    code,
    detail,
  } = typeof options === 'object' ? (options ?? {}) : { type: options, code: givenCode };
  const facts = { name, ...(typeof code === 'string' && { code }), ...(detail && { detail }) };
  const error = warning instanceof Error ? warning : Object.assign(new Error(warning), facts);
  nextTick(() => {
    console.error(`(node:${pid}) ${error.code ? `[${error.code}] ` : ''}${error.name}: ${error.message}`);
    process.emit('warning', error);
  });
}

function kill(target, signal = 'SIGTERM') {
  try {
    system.kill(target, `${signal}`);
  } catch (error) {
    throw error.errno ? Object.assign(error, { message: `kill ${error.code}` }) : error;
  }
  return true;
}

function loadEnvFile(file = '.env') {
  const found = require('util').parseEnv(require('fs').readFileSync(file, 'utf8'));
  for (const name in found) env[name] ??= found[name];
}

const process = Object.assign(Object.create(EventEmitter.prototype, { [Symbol.toStringTag]: { value: 'process' } }), {
  title: 'node',
  version,
  versions: { node: version.slice(1) },
  features: { inspector: false, ipv6: true, require_module: true, tls: true, typescript: 'transform' },
  config: { target_defaults: {}, variables: {} },
  allowedNodeEnvironmentFlags: new Set(),
  release: { name: 'node' },
  arch: 'x64',
  platform: 'linux',
  pid,
  ppid,
  env,
  argv: [NODE, ...native('engine').mainScript().args],
  argv0: 'node',
  execArgv: [],
  execPath: NODE,
  exitCode: undefined,
  cwd: () => system.cwd(),
  chdir: (directory) => system.chdir(directory),
  umask: (mask) => system.umask(typeof mask === 'string' ? parseInt(mask, 8) : mask),
  exit: (status) => require('internal/exit').exit(status ?? undefined),
  abort: () => system.kill(pid, 'ABRT'),
  kill,
  getuid: () => 1000,
  geteuid: () => 1000,
  getgid: () => 1000,
  getegid: () => 1000,
  getgroups: () => [1000],
  uptime: () => (system.monotonic() - started) / 1e3,
  cpuUsage: (before) => ({ user: Math.round(process.uptime() * 1e6) - (before?.user ?? 0), system: 0 }),
  constrainedMemory: () => memoryLimit,
  getBuiltinModule(specifier) {
    const name = specifier.replace(/^node:/, '');
    return require('internal/modules/resolve').BUILTINS.includes(name) ? require(name) : undefined;
  },
  hrtime,
  loadEnvFile,
  memoryUsage,
  resourceUsage,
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

// The variable names the parent, since a further child may inherit it without the pipes.
if (env.NODE_CHANNEL_PARENT === `${ppid}`) require('internal/channel').toParent(process, 3, 4);
delete env.NODE_CHANNEL_PARENT;

module.exports = process;
