// A worker is a forked process, so it shares no memory and its messages are copies.

const EventEmitter = require('events');
const { coded, unsupported } = require('internal/errors');
const { pack, unpack } = require('internal/serial');
const { MessageChannel, MessagePort } = require('internal/web/ports');
const process = require('process');

const START = 'require("worker_threads")[Symbol.for("start")]()';
let lastId = 0;

Object.assign(exports, {
  MessageChannel,
  MessagePort,
  isMainThread: true,
  parentPort: null,
  threadId: 0,
  workerData: null,
});

function packMessage(value, options) {
  return pack(value, Array.isArray(options) ? options : options?.transfer);
}

function pathOf(file) {
  if (typeof file !== 'string') return require('url').fileURLToPath(file);
  if (/^\.{0,2}\//.test(file)) return require('path').resolve(file);
  const rule = "must be an absolute path or a relative path starting with './' or '../'";
  throw coded(TypeError, 'ERR_WORKER_PATH', `The worker script or module filename ${rule}. Received "${file}"`);
}

exports.Worker = class Worker extends EventEmitter {
  #child;
  #ended;

  /** @param {string | URL} script */
  constructor(script, options = {}) {
    super();
    if (options.stdin) throw unsupported("A worker's stdin", 'send it messages');
    const [mainFile, file] = [native('engine').mainScript().file, options.eval ? undefined : pathOf(script)];
    // The main script need not be a file.
    const source = options.eval ? script : file === mainFile ? native('engine').mainSource() : undefined;
    const data = packMessage(options.workerData, options.transferList);
    const stdio = ['ignore', options.stdout ? 'pipe' : 'inherit', options.stderr ? 'pipe' : 'inherit', 'ipc'];
    const child = (this.#child = require('child_process').spawn(process.execPath, ['-e', START], {
      env: options.env,
      stdio,
    }));
    Object.assign(this, { threadId: ++lastId, stdout: child.stdout, stderr: child.stderr });
    child.send({ file, source, data, id: this.threadId, argv: (options.argv ?? []).map(String) });
    child.on('message', ([type, value, fields]) =>
      this.emit(type, fields ? Object.assign(unpack(value), unpack(fields)) : unpack(value)),
    );
    child.on('error', (error) => this.emit('error', error));
    this.#ended = new Promise((resolve) => child.on('exit', (code) => resolve(code ?? 1)));
    this.#ended.then((code) => this.emit('exit', code));
    require('internal/exit').finalizers.push(() => child.kill('SIGKILL'));
  }

  postMessage(value, options) {
    // A worker that has ended drops its messages.
    this.#child.send(packMessage(value, options), () => {});
  }

  terminate() {
    this.#child.kill('SIGKILL');
    return this.#ended;
  }

  ref() {
    this.#child.ref();
    this.#child.channel.ref();
  }

  unref() {
    this.#child.unref();
    this.#child.channel.unref();
  }
};

/** Listeners of the port are listeners of the channel, so that they keep the worker alive. */
function openParentPort(send) {
  const [port, queue] = [new EventEmitter(), []];
  let isHeld = true;
  const flush = () => {
    while (queue.length > 0 && port.listenerCount('message') > 0) port.emit('message', unpack(queue.shift()));
  };
  const update = () => {
    flush();
    process.channel[isHeld && port.listenerCount('message') > 0 ? 'ref' : 'unref']();
  };
  process.on('message', (message) => (queue.push(message), flush()));
  for (const name of ['newListener', 'removeListener']) port.on(name, () => process.nextTick(update));
  process.nextTick(update);
  const relays = new WeakMap();
  const relayTo = (listener) =>
    relays.get(listener) ?? relays.set(listener, (data) => listener({ data })).get(listener);
  let onmessage;
  const relay = (data) => onmessage({ data });
  Object.defineProperty(port, 'onmessage', {
    get: () => onmessage,
    set: (listener) => ((onmessage = listener), port.off('message', relay), listener && port.on('message', relay)),
  });
  return Object.assign(port, {
    postMessage: (value, options) => void send(['message', packMessage(value, options)]),
    addEventListener: (type, listener, options) => void port[options?.once ? 'once' : 'on'](type, relayTo(listener)),
    removeEventListener: (type, listener) => void port.off(type, relayTo(listener)),
    close: () => void port.removeAllListeners('message').emit('close'),
    ref: () => ((isHeld = true), update()),
    unref: () => ((isHeld = false), update()),
  });
}

function canSend(value) {
  try {
    pack(value);
    return true;
  } catch {
    return false;
  }
}

/** A thrown value, and an error's fields. What cannot be sent is left out, so that the parent hears of the rest. */
function packThrown(error) {
  if (!(error instanceof Error)) return [pack(canSend(error) ? error : require('util').inspect(error))];
  const fields = [['name', error.name], ...Object.entries(error)].filter(([, value]) => canSend(value));
  const copy = canSend(error) ? error : Object.assign(new Error(error.message), { stack: error.stack });
  const isNew = ([key, value]) => key !== 'name' || value !== unpack(pack(copy)).name;
  return [pack(copy), pack(Object.fromEntries(fields.filter(isNew)))];
}

function runWorker({ file = require('path').resolve('[worker eval]'), source, data, id, argv }) {
  const { send } = process;
  delete process.send;
  process.argv.splice(1, Infinity, file, ...argv);
  Object.assign(exports, {
    isMainThread: false,
    parentPort: openParentPort(send),
    threadId: id,
    workerData: unpack(data),
  });
  process.on('uncaughtException', (error) => {
    if (process.listenerCount('uncaughtException') > 1) return;
    send(['error', ...packThrown(error)]);
    process.exit(1);
  });
  send(['online', pack()]);
  const commonjs = require('internal/modules/commonjs');
  const [main, text] = [require('internal/main'), source ?? require('internal/modules/resolve').readSource(file)];
  const record = Object.assign(commonjs.main(), { filename: file, path: require('path').dirname(file) });
  Object.assign(globalThis, { __filename: file, __dirname: record.path });
  main
    .compile(text, file, file.endsWith('.mjs') ? 'module' : 'detect', require('internal/syntax').isTypeScript(file))
    .run();
}

Object.defineProperty(exports, Symbol.for('start'), { value: () => void process.once('message', runWorker) });
