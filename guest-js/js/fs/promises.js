const sync = require('internal/fs/sync');
const { constants, toPath } = require('internal/fs/arguments');
const { withPromise } = require('internal/fs/later');

const BY_PATH = [
  'access',
  'appendFile',
  'chmod',
  'chown',
  'copyFile',
  'link',
  'lstat',
  'lutimes',
  'mkdir',
  'mkdtemp',
  'opendir',
  'readdir',
  'readFile',
  'readlink',
  'realpath',
  'rename',
  'rm',
  'rmdir',
  'stat',
  'statfs',
  'symlink',
  'truncate',
  'unlink',
  'utimes',
];
const BY_HANDLE = {
  appendFile: 'appendFile',
  chmod: 'fchmod',
  datasync: 'fdatasync',
  readFile: 'readFile',
  stat: 'fstat',
  sync: 'fsync',
  truncate: 'ftruncate',
  utimes: 'futimes',
  writeFile: 'writeFile',
};

for (const name of BY_PATH) exports[name] = withPromise(sync[`${name}Sync`]);

/** @param {string} file @param {string | Uint8Array | Iterable<unknown> | AsyncIterable<unknown>} data */
exports.writeFile = (file, data, options) => {
  const write = (whole) => withPromise(sync.writeFileSync)(file, whole, options);
  const isSequence =
    typeof data === 'object' && !ArrayBuffer.isView(data) && (data?.[Symbol.iterator] || data?.[Symbol.asyncIterator]);
  return isSequence ? require('stream/consumers').buffer(data).then(write) : write(data);
};

/** The filter may give promises, so it is asked about the whole tree before the copy starts. */
exports.cp = async (source, destination, options = {}) => {
  const [{ join }, allowed] = [require('path'), new Set()];
  async function ask(from, to) {
    if (!(await options.filter(from, to))) return;
    allowed.add(from);
    if (options.recursive && (options.dereference ? sync.statSync : sync.lstatSync)(from).isDirectory())
      for (const name of sync.readdirSync(from)) await ask(join(from, name), join(to, name));
  }
  if (options.filter) await ask(toPath(source), toPath(destination));
  const filter = options.filter && ((from) => allowed.has(from));
  return withPromise(sync.cpSync)(source, destination, { ...options, filter });
};

exports.watch = (path, options) => require('internal/fs/watch').iterate(path, options);

class FileHandle {
  /** @param {number} descriptor */
  constructor(descriptor) {
    this.fd = descriptor;
  }

  async read(target, ...args) {
    const buffer = ArrayBuffer.isView(target) ? target : (target?.buffer ?? require('buffer').Buffer.alloc(16384));
    const bytesRead = sync.readSync(this.fd, buffer, ...(buffer === target ? args : [target]));
    return { __proto__: null, bytesRead, buffer };
  }

  async write(buffer, ...args) {
    return { __proto__: null, bytesWritten: sync.writeSync(this.fd, buffer, ...args), buffer };
  }

  async close() {
    if (this.fd >= 0) sync.closeSync(this.fd);
    this.fd = -1;
  }

  createReadStream(options) {
    return require('fs').createReadStream(undefined, { ...options, fd: this });
  }

  createWriteStream(options) {
    return require('fs').createWriteStream(undefined, { ...options, fd: this });
  }

  readLines(options) {
    return require('readline').createInterface({ input: this.createReadStream(options) });
  }
}

for (const name in BY_HANDLE) {
  FileHandle.prototype[name] = function (...args) {
    return withPromise(sync[`${BY_HANDLE[name]}Sync`])(this.fd, ...args);
  };
}

exports.open = withPromise((...args) => new FileHandle(sync.openSync(...args)));
exports.glob = async function* (patterns, options) {
  yield* sync.globSync(patterns, options);
};
exports.constants = constants;
