// Reads the paths, flags and options that `fs` functions take.

const constants = {
  F_OK: 0,
  R_OK: 4,
  W_OK: 2,
  X_OK: 1,
  COPYFILE_EXCL: 1,
  O_RDONLY: 0,
  O_WRONLY: 1,
  O_RDWR: 2,
  O_CREAT: 64,
  O_EXCL: 128,
  O_TRUNC: 512,
  O_APPEND: 1024,
  S_IFMT: 0o170000,
  S_IFREG: 0o100000,
  S_IFDIR: 0o40000,
  S_IFCHR: 0o20000,
  S_IFBLK: 0o60000,
  S_IFIFO: 0o10000,
  S_IFLNK: 0o120000,
  S_IFSOCK: 0o140000,
  S_IRWXU: 0o700,
  S_IRUSR: 0o400,
  S_IWUSR: 0o200,
  S_IXUSR: 0o100,
  S_IRWXG: 0o70,
  S_IRGRP: 0o40,
  S_IWGRP: 0o20,
  S_IXGRP: 0o10,
  S_IRWXO: 7,
  S_IROTH: 4,
  S_IWOTH: 2,
  S_IXOTH: 1,
};

/** The kernel's `OpenFlags`. */
const [READ, WRITE, CREATE, TRUNCATE, APPEND, EXCLUSIVE] = [1, 2, 4, 8, 16, 32];
const BY_LETTER = {
  r: READ,
  w: WRITE | CREATE | TRUNCATE,
  a: WRITE | CREATE | APPEND,
  '+': READ | WRITE,
  x: EXCLUSIVE,
  s: 0,
};
const BY_CONSTANT = { O_CREAT: CREATE, O_EXCL: EXCLUSIVE, O_TRUNC: TRUNCATE, O_APPEND: APPEND };

function invalidValue(name, value) {
  const message = `The argument '${name}' is invalid. Received ${require('util').inspect(value)}`;
  return require('internal/errors').coded(TypeError, 'ERR_INVALID_ARG_VALUE', message);
}

/** @param {string | number} flags */
function toFlags(flags) {
  if (typeof flags === 'number') {
    const add = (all, [name, flag]) => (flags & constants[name] ? all | flag : all);
    return Object.entries(BY_CONSTANT).reduce(add, [READ, WRITE, READ | WRITE][flags & 3]);
  }
  if (!/^[xs]?[rwa][xs]?\+?$/.test(flags)) throw invalidValue('flags', flags);
  let all = 0;
  for (const letter of flags) all |= BY_LETTER[letter];
  return all;
}

/** @param {string | Uint8Array | URL} path */
function toPath(path) {
  if (typeof path === 'string') {
    if (path.includes('\0')) throw invalidValue('path', path);
    return path;
  }
  if (path instanceof Uint8Array) return toPath(require('internal/bytes').toText(path));
  if (path?.href && path.protocol) return require('url').fileURLToPath(path);
  throw require('internal/errors').invalidType('path', 'of type string or an instance of Buffer or URL', path);
}

/** @param {string | number} mode */
const toMode = (mode) => (typeof mode === 'string' ? parseInt(mode, 8) : mode);

/** @param {string | object} [options] a string is an encoding */
const toOptions = (options) => (typeof options === 'string' ? { encoding: options } : (options ?? {}));

/** @param {Date | number | string} time a number counts seconds */
const toMilliseconds = (time) => (time instanceof Date ? time.getTime() : time * 1000);

module.exports = { constants, toFlags, toMilliseconds, toMode, toOptions, toPath };
