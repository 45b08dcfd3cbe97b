// The synchronous half of `fs`, which the other halves are made from.

const { encodingOf, present, toBytes } = require('internal/bytes');
const { constants, toFlags, toMilliseconds, toMode, toOptions, toPath } = require('internal/fs/arguments');
const files = native('files');

const entries = () => require('internal/fs/entries');
const isDirectoryMode = (mode) => (mode & constants.S_IFMT) === constants.S_IFDIR;
const toPosition = (position) => (position >= 0 && position !== null ? Number(position) : undefined);

/** The path that each open descriptor came from, since the kernel changes modes and times by path. */
const openPaths = new Map();

function openSync(path, flags, mode) {
  const descriptor = files.open(toPath(path), toFlags(flags ?? 'r'), toMode(mode ?? 0o666));
  openPaths.set(descriptor, path);
  return descriptor;
}

/** Calls `work` with a descriptor for `file`, which may be one already. */
function withDescriptor(file, flags, mode, work) {
  if (typeof (file?.fd ?? file) === 'number') return work(file.fd ?? file);
  const descriptor = files.open(toPath(file), toFlags(flags), toMode(mode ?? 0o666));
  try {
    return work(descriptor);
  } finally {
    files.close(descriptor);
  }
}

function readFileSync(file, options) {
  const { encoding, flag = 'r' } = toOptions(options);
  const isText = Boolean(encoding) && encodingOf(encoding) === 'utf8';
  const data = withDescriptor(file, flag, undefined, (descriptor) =>
    files.read(descriptor, undefined, undefined, isText),
  );
  return isText ? data : present(data, encoding);
}

function writeFileSync(file, data, options) {
  const { encoding, flag = 'w', mode } = toOptions(options);
  const bytes = typeof data === 'string' && encodingOf(encoding) === 'utf8' ? data : toBytes(data, encoding);
  withDescriptor(file, flag, mode, (descriptor) => files.write(descriptor, bytes));
}

/** The offset, length and position that `read` and `write` take, as arguments or as one object. */
function toSpan(bytes, args) {
  const given =
    typeof args[0] === 'object' && args[0] !== null ? args[0] : { offset: args[0], length: args[1], position: args[2] };
  const offset = given.offset ?? 0;
  const length = given.length ?? bytes.length - offset;
  if (offset + length > bytes.length)
    throw require('internal/errors').outOfRange('length', `<= ${bytes.length - offset}`, length);
  return [bytes.subarray(offset, offset + length), toPosition(given.position)];
}

function readSync(descriptor, buffer, ...args) {
  const [target, position] = toSpan(toBytes(buffer), args);
  const data = files.read(descriptor, target.length, position);
  target.set(data);
  return data.length;
}

function writeSync(descriptor, data, ...args) {
  if (typeof data !== 'string') return files.write(descriptor, ...toSpan(toBytes(data, undefined, 'buffer'), args));
  return files.write(descriptor, toBytes(data, args[1]), toPosition(args[0]));
}

const statWith = (stat) => (path, options) => {
  try {
    return entries().toStats(stat(toPath(path)), options);
  } catch (error) {
    if (options?.throwIfNoEntry === false && (error.code === 'ENOENT' || error.code === 'ENOTDIR')) return undefined;
    throw error;
  }
};
const [statSync, lstatSync] = [files.stat, files.lstat].map(statWith);

function existsSync(path) {
  try {
    return files.modeOf(toPath(path)) !== 0;
  } catch {
    return false;
  }
}

function readdirSync(path, options) {
  const { withFileTypes, recursive, encoding } = toOptions(options);
  const [root, found, pending] = [toPath(path), [], ['']];
  for (const prefix of pending) {
    const directory = prefix ? require('path').join(root, prefix.slice(0, -1)) : root;
    for (const [name, mode] of files.scandir(directory)) {
      found.push(withFileTypes ? new (entries().Dirent)(name, directory, mode) : prefix + name);
      if (recursive && isDirectoryMode(mode)) pending.push(`${prefix}${name}/`);
    }
  }
  return encoding === 'buffer' && !withFileTypes ? found.map((name) => present(toBytes(name))) : found;
}

/** Gives the first directory that it made. */
function makeDirectories(path, mode) {
  if (isDirectoryMode(files.modeOf(path))) return undefined;
  const parent = require('path').dirname(path);
  const first = parent !== path && files.modeOf(parent) === 0 ? makeDirectories(parent, mode) : undefined;
  if (!isDirectoryMode(files.modeOf(path))) files.mkdir(path, mode);
  return first ?? path;
}

function mkdirSync(path, options) {
  const { recursive, mode = 0o777 } = typeof options === 'object' ? (options ?? {}) : { mode: options };
  if (!recursive) return files.mkdir(toPath(path), toMode(mode));
  try {
    return makeDirectories(toPath(path), toMode(mode));
  } catch (error) {
    if (error.path)
      Object.assign(error, { message: error.message.replace(/'.*'$/s, () => `'${path}'`), path: `${path}` });
    throw error;
  }
}

function mkdtempSync(prefix) {
  const path =
    toPath(prefix) +
    require('internal/bytes').toText(native('system').randomBytes(6), 'base64').replace(/\W/g, 'x').slice(0, 6);
  files.mkdir(path, 0o700);
  return path;
}

function removeTree(path) {
  for (const [name, mode] of files.scandir(path))
    (isDirectoryMode(mode) ? removeTree : files.unlink)(`${path}/${name}`);
  files.rmdir(path);
}

function directoryError(path, syscall, detail) {
  const message = `Path is a directory: ${syscall} returned EISDIR (${detail}) ${path}`;
  return Object.assign(new Error(message), { code: 'ERR_FS_EISDIR', errno: 21, syscall, path });
}

function rmSync(target, { recursive, force } = {}) {
  const path = toPath(target);
  const found = lstatSync(path, { throwIfNoEntry: !force });
  if (!found) return;
  if (!found.isDirectory()) files.unlink(path);
  else if (recursive) removeTree(path);
  else throw directoryError(path, 'rm', 'is a directory');
}

function copyFileSync(source, destination, mode) {
  const [from, to] = [toPath(source), toPath(destination)];
  try {
    writeFileSync(to, readFileSync(from), { flag: mode & constants.COPYFILE_EXCL ? 'wx' : 'w' });
    files.chmod(to, files.modeOf(from) & 0o7777);
  } catch (error) {
    if (!error.errno) throw error;
    throw require('internal/errors').systemError(
      error.code,
      -error.errno,
      /: (.*?),/.exec(error.message)[1],
      'copyfile',
      from,
      to,
    );
  }
}

function cpSync(source, destination, options = {}) {
  const { recursive, force = true, errorOnExist, filter, dereference, preserveTimestamps } = options;
  const [from, to, path] = [toPath(source), toPath(destination), require('path')];
  if (filter && !filter(from, to)) return;
  const found = (dereference ? statSync : lstatSync)(from);
  if (`${path.resolve(to)}/`.startsWith(`${path.resolve(from)}/`)) {
    throw require('internal/errors').coded(
      Error,
      'ERR_FS_CP_EINVAL',
      `Invalid src or dest: cannot copy ${from} into itself`,
    );
  }
  if (found.isDirectory()) {
    if (!recursive) throw directoryError(from, 'cp', `${from} is a directory (not copied)`);
    const isNew = mkdirSync(to, { recursive }) !== undefined;
    for (const name of readdirSync(from)) cpSync(path.join(from, name), path.join(to, name), options);
    if (isNew) files.chmod(to, found.mode & 0o7777);
  } else if (force || errorOnExist || !existsSync(to)) {
    mkdirSync(path.dirname(to), { recursive: true });
    if (found.isSymbolicLink()) {
      rmSync(to, { force });
      const target = files.readlink(from);
      return files.symlink(options.verbatimSymlinks ? target : path.resolve(path.dirname(from), target), to);
    }
    copyFileSync(from, to, force ? 0 : constants.COPYFILE_EXCL);
    if (preserveTimestamps) files.utime(to, found.atimeMs, found.mtimeMs, true);
  }
}

const setTimes = (followsLink) => (path, accessed, modified) =>
  files.utime(toPath(path), toMilliseconds(accessed), toMilliseconds(modified), followsLink);
const chmodSync = (path, mode) => files.chmod(toPath(path), toMode(mode));

/** The sandbox has one user, who cannot give a file away. */
function chownSync(path, ...ids) {
  const { uid } = statSync(path);
  if (ids.some((id) => id !== uid && id !== -1)) {
    throw require('internal/errors').systemError('EPERM', 1, 'operation not permitted', 'chown', toPath(path));
  }
}

module.exports = {
  accessSync: (path, mode) => files.access(toPath(path), mode ?? 0),
  appendFileSync: (file, data, options) => writeFileSync(file, data, { flag: 'a', ...toOptions(options) }),
  chmodSync,
  chownSync,
  closeSync: (descriptor) => files.close(descriptor),
  copyFileSync,
  cpSync,
  existsSync,
  fchmodSync: (descriptor, mode) => chmodSync(openPaths.get(descriptor), mode),
  fdatasyncSync: (descriptor) => void files.fstat(descriptor),
  fstatSync: (descriptor, options) => entries().toStats(files.fstat(descriptor), options),
  fsyncSync: (descriptor) => void files.fstat(descriptor),
  ftruncateSync: (descriptor, length) => files.ftruncate(descriptor, length ?? 0),
  futimesSync: (descriptor, ...times) => setTimes(true)(openPaths.get(descriptor), ...times),
  globSync: (patterns, options) => require('internal/fs/glob').globSync(patterns, options),
  linkSync: (existing, path) => files.link(toPath(existing), toPath(path)),
  lstatSync,
  lutimesSync: setTimes(false),
  mkdirSync,
  mkdtempSync,
  opendirSync: (path, options) => new (entries().Dir)(path, readdirSync(path, { ...options, withFileTypes: true })),
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync: (path) => files.readlink(toPath(path)),
  readSync,
  realpathSync: (path) => files.realpath(toPath(path)),
  renameSync: (from, to) => files.rename(toPath(from), toPath(to)),
  rmdirSync: (path, options) => (options?.recursive ? removeTree : files.rmdir)(toPath(path)),
  rmSync,
  statfsSync() {
    throw require('internal/errors').unsupported('statfs', 'write the file, and catch ENOSPC');
  },
  statSync,
  symlinkSync: (target, path) => files.symlink(toPath(target), toPath(path)),
  truncateSync: (path, length) =>
    withDescriptor(path, 'r+', undefined, (descriptor) => files.ftruncate(descriptor, length ?? 0)),
  unlinkSync: (path) => files.unlink(toPath(path)),
  utimesSync: setTimes(true),
  writeFileSync,
  writeSync,
  writevSync: (descriptor, buffers, position) =>
    files.write(
      descriptor,
      require('buffer').Buffer.concat(buffers.map((part) => toBytes(part))),
      toPosition(position),
    ),
};
