const { present, toBytes } = require('internal/bytes');
const { coded, expectType, unsupported } = require('internal/errors');
const { launch, run } = require('internal/launch');
const children = native('children');
const { addTick } = native('schedule');

const DEFAULT_MAX_BUFFER = 1024 * 1024;
const ERROR_NUMBERS = { ETIMEDOUT: 110, ENOBUFS: 105 };

/** Sorts out `(file, [args], [options], [callback])`. */
function readCall(file, rest) {
  const args = Array.isArray(rest[0]) ? rest[0].map(String) : [];
  const options = rest.find((each) => typeof each === 'object' && each !== null && !Array.isArray(each)) ?? {};
  const words = [expectType(file, 'string', 'file'), ...args];
  const shell = typeof options.shell === 'string' ? options.shell : '/bin/sh';
  const argv = options.shell ? [shell, '-c', words.join(' ')] : words;
  return { argv, options, line: words.join(' '), callback: rest.find((each) => typeof each === 'function') };
}

/** `exec` is `execFile` through a shell. */
function viaShell([command, ...rest]) {
  const options = typeof rest[0] === 'object' ? rest.shift() : {};
  return [expectType(command, 'string', 'command'), { ...options, shell: options?.shell || true }, ...rest];
}

const hasChannel = ({ stdio }) => Array.isArray(stdio) && stdio.length === 4 && stdio[3] === 'ipc';

function readStdio({ stdio = 'pipe' }, ownCount = 3) {
  if (stdio.length > ownCount && Array.isArray(stdio)) throw unsupported('A fourth stream', 'use stdin and stdout');
  return [0, 1, 2]
    .map((index) => (Array.isArray(stdio) ? stdio[index] : stdio) ?? 'pipe')
    .map((kind) => kind.fd ?? kind);
}

function spawnError(caller, [path, ...spawnargs], code, errno) {
  return Object.assign(new Error(`${caller} ${path} ${code}`), {
    errno,
    code,
    syscall: `${caller} ${path}`,
    path,
    spawnargs,
  });
}

function spawnSync(file, ...rest) {
  const { argv, options } = readCall(file, rest);
  const stdio = readStdio(options);
  if (stdio[0] === 'pipe' || options.input !== undefined) stdio[0] = { input: toBytes(options.input ?? '') };
  let pid, ending;
  try {
    [pid, ending] = run(children.gatherSync, argv, { maxBuffer: DEFAULT_MAX_BUFFER, ...options }, stdio);
  } catch (error) {
    if (!error.errno) throw error;
    const nothing = { status: null, signal: null, output: null, pid: 0, stdout: null, stderr: null };
    return { error: spawnError('spawnSync', argv, error.code, error.errno), ...nothing };
  }
  const { status = null, signal = null, outputs, failure } = ending;
  const [stdout, stderr] = outputs.map((bytes, index) =>
    stdio[index + 1] === 'pipe' ? present(bytes, options.encoding) : null,
  );
  const error = failure && { error: spawnError('spawnSync', argv, failure, -ERROR_NUMBERS[failure]) };
  return { ...error, status, signal, output: [null, stdout, stderr], pid, stdout, stderr };
}

function execFileSync(file, ...rest) {
  const { options, line } = readCall(file, rest);
  const result = spawnSync(file, ...rest);
  if (!options.stdio && result.stderr?.length > 0) native('files').write(2, result.stderr);
  if (result.status === 0 && !result.error) return result.stdout;
  const {
    error = new Error(`Command failed: ${line}${result.stderr?.length > 0 ? `\n${result.stderr}` : ''}`),
    ...facts
  } = result;
  throw Object.assign(error, facts);
}

function launchWithChannel(argv, options, stdio) {
  const { env, pid } = require('process');
  const marked = { ...(options.env ?? env), NODE_CHANNEL_PARENT: pid };
  return launch(argv, { ...options, env: marked }, [...stdio, 'pipe', 'pipe']);
}

class ChildProcess extends require('events') {
  exitCode = null;
  signalCode = null;
  killed = false;
  #lastMessage;

  constructor(argv, options) {
    super();
    Object.assign(this, { spawnfile: argv[0], spawnargs: argv });
    const stdio = readStdio(options, hasChannel(options) ? 4 : 3);
    try {
      const { pid, pipes } = (hasChannel(options) ? launchWithChannel : launch)(argv, options, stdio);
      this.pid = pid;
      this.#attach(pipes);
      if (hasChannel(options)) this.#lastMessage = require('internal/channel').toChild(this, pipes[4], pipes[3]);
    } catch (error) {
      if (!error.errno) throw error;
      this.#fail(stdio, spawnError('spawn', argv, error.code, error.errno));
      return;
    }
    addTick(() => this.emit('spawn'));
    this.#watch(options);
  }

  #attach(pipes) {
    const { PipeReader, PipeWriter } = require('internal/streams/descriptors');
    const open = (descriptor, index) => (index === 0 ? new PipeWriter(descriptor) : new PipeReader(descriptor, true));
    this.stdio = [0, 1, 2].map((index) => (pipes[index] === undefined ? null : open(pipes[index], index)));
    [this.stdin, this.stdout, this.stderr] = this.stdio;
  }

  #fail(stdio, error) {
    const { PassThrough } = require('stream');
    this.stdio = stdio.map((kind, index) =>
      kind !== 'pipe' ? null : index ? new PassThrough().end() : new PassThrough(),
    );
    [this.stdin, this.stdout, this.stderr] = this.stdio;
    this.exitCode = error.errno;
    addTick(() => (this.emit('error', error), this.emit('close', error.errno, null)));
  }

  async #watch({ timeout, killSignal, signal: abortSignal }) {
    const timer = timeout > 0 ? require('timers').setTimeout(() => this.kill(killSignal), timeout) : undefined;
    abortSignal?.addEventListener(
      'abort',
      () => this.kill(killSignal) && this.emit('error', require('internal/errors').aborted(abortSignal)),
    );
    const outputs = this.stdio.slice(1).filter(Boolean);
    const closings = outputs.map((stream) => new Promise((resolve) => stream.once('close', resolve)));
    // Node reads ahead of its listeners, so a child whose output is ignored can still finish.
    outputs.forEach((stream) => stream.read(stream.readableHighWaterMark));
    const { status = null, signal = null } = await children.gather(this.pid);
    timer?.close();
    if (this.#lastMessage) await this.#lastMessage;
    Object.assign(this, { exitCode: status, signalCode: signal });
    this.stdin?.destroy();
    this.emit('exit', status, signal);
    for (const stream of outputs) if (stream.readableFlowing === null) stream.resume();
    await Promise.all(closings);
    this.emit('close', status, signal);
  }

  kill(signal = 'SIGTERM') {
    const isSent = this.pid !== undefined && children.killTree(this.pid, `${signal}`);
    this.killed ||= isSent;
    return isSent;
  }

  ref() {
    children.refChild(this.pid, true);
  }

  unref() {
    children.refChild(this.pid, false);
  }
}

function spawn(file, ...rest) {
  const { argv, options } = readCall(file, rest);
  return new ChildProcess(argv, options);
}

function execFile(file, ...rest) {
  const { argv, options, line, callback } = readCall(file, rest);
  const { encoding = 'utf8', maxBuffer = DEFAULT_MAX_BUFFER } = options;
  const child = new ChildProcess(argv, { ...options, stdio: 'pipe' });
  let failure;
  const outputs = ['stdout', 'stderr'].map((name) => {
    const chunks = [];
    let size = 0;
    if (encoding && encoding !== 'buffer') child[name].setEncoding(encoding);
    child[name].on('data', (chunk) => {
      chunks.push(chunk.slice(0, Math.max(0, maxBuffer - size)));
      if ((size += chunk.length) <= maxBuffer) return;
      failure ??= coded(RangeError, 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER', `${name} maxBuffer length exceeded`);
      child.kill(options.killSignal);
    });
    return () => (child[name].readableEncoding ? chunks.join('') : require('buffer').Buffer.concat(chunks));
  });
  return child
    .on('error', (error) => (failure ??= error))
    .on('close', (code, signal) => {
      const [stdout, stderr] = outputs.map((join) => join());
      if (code !== 0)
        failure ??= Object.assign(new Error(`Command failed: ${line}\n${stderr}`), {
          code,
          killed: child.killed,
          signal,
        });
      callback?.(failure ? Object.assign(failure, { cmd: line }) : null, stdout, stderr);
    });
}

const exec = (...args) => execFile(...viaShell(args));

for (const start of [exec, execFile]) {
  start[Symbol.for('nodejs.util.promisify.custom')] = (...args) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    const finish = (error, stdout, stderr) =>
      error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr });
    return Object.assign(promise, { child: start(...args, finish) });
  };
}

function fork(file, ...rest) {
  const { argv, options } = readCall(require('internal/fs/arguments').toPath(file), rest);
  const { execPath = 'node', execArgv = [], silent, stdio = silent ? 'pipe' : 'inherit', serialization } = options;
  if (serialization === 'advanced') throw unsupported('Advanced serialization', 'send what JSON can hold');
  const streams = Array.isArray(stdio) ? stdio : [stdio, stdio, stdio, 'ipc'];
  if (!hasChannel({ stdio: streams })) throw unsupported('This form of stdio', "make 'ipc' its fourth and last item");
  return new ChildProcess([execPath, ...execArgv, ...argv], { ...options, stdio: streams });
}

module.exports = {
  ChildProcess,
  exec,
  execFile,
  execFileSync,
  execSync: (...args) => execFileSync(...viaShell(args)),
  fork,
  spawn,
  spawnSync,
};
