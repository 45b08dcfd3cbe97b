// `fs.watch` and `fs.watchFile`. The kernel tells of no changes, so both poll.

const EventEmitter = require('events');
const { toOptions, toPath } = require('internal/fs/arguments');
const { Stats } = require('internal/fs/entries');
const { basename, resolve } = require('path');
const { setInterval } = require('timers');
const files = native('files');

const INTERVAL = 4;
/** A large tree is looked at less often, so that watching takes a bounded share of the time. */
const ENTRIES_PER_MILLISECOND = 10;

class Poller extends EventEmitter {
  #timer;

  constructor(poll, interval, persistent) {
    super();
    this.#timer = setInterval(poll, interval);
    if (!persistent) this.unref();
  }

  close() {
    if (this.#timer) native('schedule').addTick(() => this.emit('close'));
    this.#timer?.close();
    this.#timer = undefined;
  }

  get closed() {
    return !this.#timer;
  }

  ref() {
    this.#timer?.ref();
    return this;
  }

  unref() {
    this.#timer?.unref();
    return this;
  }
}
class FSWatcher extends Poller {}
class StatWatcher extends Poller {}

/** All zeros for what is not there. */
function statsOf(path, stat = files.stat) {
  try {
    return new Stats(stat(path));
  } catch {
    return new Stats(Array(10).fill(0));
  }
}

const differ = (a, b) => ['ino', 'mode', 'size', 'mtimeMs', 'ctimeMs'].some((name) => a[name] !== b[name]);

/** What is at `root`, by the names that events give. */
function survey(root, recursive) {
  const [own, found, pending] = [statsOf(root), new Map(), ['']];
  if (!own.isDirectory()) return own.mode === 0 ? found : found.set(basename(root), own);
  for (const prefix of pending) {
    try {
      for (const [name] of files.scandir(`${root}/${prefix}`)) {
        const stats = statsOf(`${root}/${prefix}${name}`, files.lstat);
        found.set(prefix + name, stats);
        if (recursive && stats.isDirectory()) pending.push(`${prefix}${name}/`);
      }
    } catch {
      // A directory that cannot be read has no events.
    }
  }
  return found;
}

function changes(before, after) {
  const events = [...before.keys()].filter((name) => !after.has(name)).map((name) => ['rename', name]);
  const known = new Set(Array.from(before.values(), ({ ino }) => ino));
  for (const [name, now] of after) {
    const old = before.get(name);
    if (old?.ino !== now.ino) events.push(['rename', name]);
    const isWritten = old?.ino === now.ino ? differ(old, now) : now.size > 0 && !known.has(now.ino);
    if (isWritten && now.isFile()) events.push(['change', name]);
  }
  return events;
}

exports.watch = (path, ...rest) => {
  const listener = typeof rest.at(-1) === 'function' && rest.pop();
  const { persistent = true, recursive, signal, encoding } = toOptions(rest[0]);
  const root = resolve(toPath(path));
  if (statsOf(root).mode === 0)
    throw require('internal/errors').systemError('ENOENT', 2, 'no such file or directory', 'watch', toPath(path));
  let last = survey(root, recursive);
  let wasDirectory = statsOf(root).isDirectory();
  const encode = (name) => (encoding === 'buffer' ? require('buffer').Buffer.from(name) : name);
  function poll() {
    const events = changes(last, (last = survey(root, recursive)));
    if (wasDirectory && !(wasDirectory = statsOf(root).isDirectory())) events.push(['rename', basename(root)]);
    for (const [type, name] of events) if (!watcher.closed) watcher.emit('change', type, encode(name));
  }
  const watcher = new FSWatcher(poll, INTERVAL + last.size / ENTRIES_PER_MILLISECOND, persistent);
  if (signal?.aborted) watcher.close();
  signal?.addEventListener('abort', () => watcher.close());
  return listener ? watcher.on('change', listener) : watcher;
};

/** `fs.promises.watch`. */
exports.iterate = async function* (path, options) {
  const watcher = exports.watch(path, options);
  try {
    for await (const [eventType, filename] of EventEmitter.on(watcher, 'change', { signal: options?.signal }))
      yield { eventType, filename };
  } finally {
    watcher.close();
  }
};

const byPath = new Map();

exports.watchFile = (path, ...rest) => {
  const listener = require('internal/errors').expectType(rest.pop(), 'function', 'listener');
  const [file, { interval = 5007, persistent = true }] = [resolve(toPath(path)), rest[0] ?? {}];
  if (!byPath.has(file)) {
    let last = statsOf(file);
    const poll = () => {
      const [before, now] = [last, (last = statsOf(file))];
      if (differ(before, now)) watcher.emit('change', now, before);
    };
    const watcher = new StatWatcher(poll, interval, persistent);
    if (last.mode === 0) native('schedule').addImmediate(() => watcher.emit('change', last, last));
    byPath.set(file, watcher);
  }
  return byPath.get(file).on('change', listener);
};

exports.unwatchFile = (path, listener) => {
  const file = resolve(toPath(path));
  const watcher = byPath.get(file);
  if (listener) watcher?.off('change', listener);
  if (listener && watcher?.listenerCount('change') > 0) return;
  watcher?.close();
  byPath.delete(file);
};
