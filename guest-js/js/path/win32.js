// Windows paths, as text. Past its root a path follows the same rules as ours, so `path` does that part.

const posix = require('path');
const { expectType } = require('internal/errors');

const forward = (path) => path.replaceAll('\\', '/');
const backward = (path) => path.replaceAll('/', '\\');

/** `device` is a drive or a share, and `root` is that with the separator after it, as they were written. */
function split(path, name = 'path') {
  const pattern = /^([a-z]:|[\\/]{2}[^\\/]+[\\/]+[^\\/]+|)([\\/]?)/i;
  const [root, device, separator] = pattern.exec(expectType(path, 'string', name));
  return {
    root,
    device: backward(device).replace(/(?<=[^\\]\\)\\+/, ''),
    isRooted: separator !== '' || device.length > 2,
    rest: path.slice(root.length),
  };
}

/** @param {string} path */
function normalize(path) {
  const { device, isRooted, rest } = split(path);
  const tail = backward(posix.normalize((isRooted ? '/' : '') + forward(rest)));
  // A relative path must not turn into one that starts with a drive.
  const couldBeDrive = !device && !isRooted && (/^[a-z]:/i.test(tail) || /:([\\/]|$)/.test(path));
  return (couldBeDrive ? '.\\' : device) + tail;
}

/** @param {...string} parts */
function join(...parts) {
  const given = parts.filter((part) => expectType(part, 'string', 'path'));
  const joined = given.join('\\');
  // Only the first part can start a share's name.
  return normalize(/^[\\/]{2}[^\\/]/.test(given[0]) ? joined : joined.replace(/^[\\/]+/, '\\'));
}

/** @param {...string} parts */
function resolve(...parts) {
  let [device, isRooted, tail] = ['', false, ''];
  for (const part of [native('system').cwd(), ...parts].map((each, at) => split(each, `paths[${at - 1}]`)).reverse()) {
    if (part.device && device && part.device.toLowerCase() !== device.toLowerCase()) continue;
    device ||= part.device;
    if (!isRooted) [isRooted, tail] = [part.isRooted, `/${forward(part.rest)}${tail}`];
  }
  return device + backward(posix.resolve(tail));
}

/** @param {string} from @param {string} to */
function relative(from, to) {
  const [start, end] = [resolve(expectType(from, 'string', 'from')), resolve(expectType(to, 'string', 'to'))];
  const [here, there] = [start, end].map((path) => path.split('\\').filter(Boolean));
  let shared = 0;
  while (shared < here.length && here[shared].toLowerCase() === there[shared]?.toLowerCase()) shared++;
  if (shared === 0 && here.length > 0 && there.length > 0) return end;
  return [...here.slice(shared).fill('..'), ...there.slice(shared)].join('\\');
}

/** @param {string} path */
function parse(path) {
  const { root, rest } = split(path);
  const { base, ext, name } = posix.parse(forward(rest));
  return { root, dir: root + rest.slice(0, Math.max(0, rest.lastIndexOf(base) - 1) * Boolean(base)), base, ext, name };
}

/** @param {{ root?: string, dir?: string, base?: string, name?: string, ext?: string }} parts */
function format({ root = '', dir, ...file }) {
  return (dir && dir !== root ? `${dir}\\` : root) + posix.format(file);
}

/** @param {string} path */
function toNamespacedPath(path) {
  if (typeof path !== 'string' || path === '') return path;
  const full = resolve(path);
  if (/^[a-z]:\\/i.test(full)) return `\\\\?\\${full}`;
  return /^\\\\[^?.]/.test(full) ? `\\\\?\\UNC${full.slice(1)}` : full;
}

const withoutDrive = (path) => forward(expectType(path, 'string', 'path')).replace(/^[a-z]:/i, '');

Object.assign(exports, {
  resolve,
  normalize,
  isAbsolute: (path) => split(path).isRooted,
  join,
  relative,
  toNamespacedPath,
  dirname: (path) => parse(path).dir || '.',
  basename: (path, suffix) => posix.basename(withoutDrive(path), suffix),
  extname: (path) => posix.extname(withoutDrive(path)),
  format,
  parse,
  sep: '\\',
  delimiter: ';',
  win32: exports,
  posix,
});
