// `fs.glob`. Each segment of a pattern is looked for in turn, so only directories that can match are read.

const { expectType } = require('internal/errors');
const { toPath } = require('internal/fs/arguments');
const { Dirent } = require('internal/fs/entries');
const sync = require('internal/fs/sync');
const { expandBraces, matchesGlob } = require('internal/glob');
const { basename, dirname, join, resolve } = require('path');

const WILDCARD = /[*?[(]/;

function orElse(fallback, work) {
  try {
    return work();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP'].includes(error.code)) return fallback;
    throw error;
  }
}

/**
 * @param {string | string[]} patterns
 * @param {{ cwd?: string | URL, exclude?: string[] | Function, withFileTypes?: boolean }} [options]
 */
exports.globSync = (patterns, { cwd = '.', exclude = [], withFileTypes = false } = {}) => {
  const [root, found] = [toPath(cwd), new Set()];
  const statOf = (path) => orElse(undefined, () => sync.lstatSync(resolve(root, path)));
  const present = (path) =>
    withFileTypes ? new Dirent(basename(path), dirname(resolve(root, path)), statOf(path).mode) : path;
  const isExcluded = (path) =>
    typeof exclude === 'function' ? exclude(present(path)) : exclude.some((pattern) => matchesGlob(path, pattern));

  function search(path, [segment, ...rest]) {
    if (segment === undefined) return void found.add(path);
    if (!WILDCARD.test(segment)) {
      const next = segment === '' ? `${path}/.` : join(path, segment);
      const exists = segment === '' ? sync.existsSync(`${resolve(root, path)}/.`) : statOf(next);
      if (exists && segment === '') search(path, rest);
      else if (exists && !isExcluded(next)) search(next, rest);
      return;
    }
    if (segment === '**') search(path, rest);
    for (const entry of orElse([], () => sync.readdirSync(resolve(root, path), { withFileTypes: true }))) {
      const next = join(path, entry.name);
      if (!matchesGlob(entry.name, segment) || isExcluded(next)) continue;
      if (segment === '**' && entry.isDirectory()) search(next, [segment, ...rest]);
      else if (segment !== '**' || rest.length === 0) search(next, rest);
    }
  }

  for (const pattern of [patterns].flat().flatMap((it) => expandBraces(expectType(it, 'string', 'patterns'))))
    search(pattern.startsWith('/') ? '/' : '.', pattern.replace(/^\/+/, '').split(/\/+/));
  return Array.from(found, present);
};
