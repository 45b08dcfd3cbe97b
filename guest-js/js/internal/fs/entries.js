// What `stat`, `readdir` and `opendir` give.

const { constants } = require('internal/fs/arguments');

const TYPE = Symbol('type');
/** In the order of the numbers, from 1, that a `Dirent` shows for them. */
const TESTS = {
  isFile: 'S_IFREG',
  isDirectory: 'S_IFDIR',
  isSymbolicLink: 'S_IFLNK',
  isFIFO: 'S_IFIFO',
  isSocket: 'S_IFSOCK',
  isCharacterDevice: 'S_IFCHR',
  isBlockDevice: 'S_IFBLK',
};
const FORMATS = Object.values(TESTS).map((name) => constants[name]);

const typeOf = (mode) => FORMATS.indexOf(mode & constants.S_IFMT) + 1;

class Stats {
  /** @param {number[]} numbers as the native `stat` gives them */
  constructor([mode, nlink, uid, ino, size, dev, blocks, atimeMs, mtimeMs, ctimeMs]) {
    const birthtimeMs = Math.min(mtimeMs, ctimeMs);
    const [atime, mtime, ctime, birthtime] = [atimeMs, mtimeMs, ctimeMs, birthtimeMs].map((time) => new Date(time));
    Object.assign(this, { dev, mode, nlink, uid, gid: uid, rdev: 0, blksize: 4096, ino, size, blocks });
    Object.assign(this, { atimeMs, mtimeMs, ctimeMs, birthtimeMs, atime, mtime, ctime, birthtime });
  }

  get [TYPE]() {
    return typeOf(Number(this.mode));
  }
}

/** @param {number[]} numbers @param {{ bigint?: boolean }} [options] */
function toStats(numbers, options) {
  const stats = new Stats(numbers);
  for (const [name, value] of options?.bigint ? Object.entries(stats) : []) {
    if (name.endsWith('Ms')) stats[name.replace('Ms', 'Ns')] = BigInt(Math.round(value * 1e3)) * 1000n;
    if (typeof value === 'number') stats[name] = BigInt(Math.trunc(value));
  }
  return stats;
}

class Dirent {
  /** @param {string} name @param {string} parentPath @param {number} mode */
  constructor(name, parentPath, mode) {
    this.name = name;
    this.path = this.parentPath = parentPath;
    this[TYPE] = typeOf(mode);
  }
}

for (const name in TESTS) {
  const type = typeOf(constants[TESTS[name]]);
  Stats.prototype[name] = Dirent.prototype[name] = function () {
    return this[TYPE] === type;
  };
}

class Dir {
  #entries;

  /** @param {string} path @param {Dirent[]} entries */
  constructor(path, entries) {
    this.path = path;
    this.#entries = entries.values();
  }

  readSync() {
    return this.#entries.next().value ?? null;
  }

  async read() {
    return this.readSync();
  }

  closeSync() {}

  async close() {}

  async *[Symbol.asyncIterator]() {
    yield* this.#entries;
  }
}

module.exports = { Dir, Dirent, Stats, toStats };
