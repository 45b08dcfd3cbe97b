function expectString(value, name = 'path') {
  return typeof value === 'string' ? value : require('internal/errors').expectType(value, 'string', name);
}

/** The segments of a path, with no `.`, and with `..` only at the start of a relative one. */
function segments(path) {
  const kept = [];
  for (const segment of path.split('/')) {
    if (segment !== '..') {
      if (segment !== '' && segment !== '.') kept.push(segment);
    } else if (kept.length > 0 && kept.at(-1) !== '..') {
      kept.pop();
    } else if (path[0] !== '/') {
      kept.push(segment);
    }
  }
  return kept;
}

function trimSlashes(path) {
  let end = path.length;
  while (end > 0 && path[end - 1] === '/') end--;
  return path.slice(0, end);
}

/** @param {string} path */
const isAbsolute = (path) => expectString(path)[0] === '/';

/** @param {string} path */
function normalize(path) {
  const root = isAbsolute(path) ? '/' : '';
  const rest = segments(path).join('/') || (root ? '' : '.');
  return root + rest + (rest && path.endsWith('/') ? '/' : '');
}

/** @param {...string} parts */
const join = (...parts) => normalize(parts.filter((part) => expectString(part)).join('/'));

/** @param {...string} parts */
function resolve(...parts) {
  const start = parts.findLastIndex((part, index) => expectString(part, `paths[${index}]`)[0] === '/');
  return `/${segments((start < 0 ? [native('system').cwd(), ...parts] : parts.slice(start)).join('/')).join('/')}`;
}

/** @param {string} from @param {string} to */
function relative(from, to) {
  const [here, there] = [segments(resolve(expectString(from, 'from'))), segments(resolve(expectString(to, 'to')))];
  let shared = 0;
  while (shared < here.length && here[shared] === there[shared]) shared++;
  return [...here.slice(shared).fill('..'), ...there.slice(shared)].join('/');
}

/** @param {string} path */
function dirname(path) {
  const end = trimSlashes(expectString(path)).lastIndexOf('/');
  return end > 0 ? path.slice(0, end) : path[0] === '/' ? '/' : '.';
}

/** @param {string} path @param {string} [suffix] */
function basename(path, suffix) {
  const trimmed = trimSlashes(expectString(path));
  const name = trimmed.slice(trimmed.lastIndexOf('/') + 1);
  if (suffix === undefined || !expectString(suffix, 'ext')) return name;
  return name.endsWith(suffix) && (name !== suffix || path === suffix) ? name.slice(0, -suffix.length) : name;
}

/** @param {string} path */
function extname(path) {
  const name = basename(path);
  const dot = name.lastIndexOf('.');
  return dot > 0 && name !== '..' ? name.slice(dot) : '';
}

/** @param {string} path */
function parse(path) {
  const [root, base, ext] = [isAbsolute(path) ? '/' : '', basename(path), extname(path)];
  const dir = trimSlashes(path).includes('/') ? dirname(path) : root;
  return { root, dir, base, ext, name: base.slice(0, base.length - ext.length) };
}

/** @param {{ root?: string, dir?: string, base?: string, name?: string, ext?: string }} parts */
function format({ root = '', dir, base, name = '', ext = '' }) {
  const file = base || name + (ext && ext[0] !== '.' ? '.' : '') + ext;
  return dir && dir !== root ? `${dir}/${file}` : root + file;
}

Object.assign(exports, { resolve, normalize, isAbsolute, join, relative, dirname, basename, extname, format, parse });
Object.assign(exports, { toNamespacedPath: (path) => path, sep: '/', delimiter: ':', posix: exports });
Object.defineProperty(exports, 'win32', { get: () => require('path/win32'), enumerable: true });
exports.matchesGlob = (path, pattern) => require('internal/glob').matchesGlob(path, pattern);
