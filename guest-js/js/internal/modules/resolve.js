// Finds the file that a specifier means.

const { coded } = require('internal/errors');

const BUILTINS = [...native('engine').builtinNames(), ...Object.keys(require('internal/minor').MAKERS)].sort();
/** These need their `node:`. */
const PREFIXED = ['sea', 'sqlite', 'test', 'test/reporters'];
const EXTENSIONS = ['.js', '.json', '.cjs', '.mjs', '.ts', '.cts', '.mts'];

const ALTERNATIVES = [
  [/^(axios|node-fetch|undici|got)$/, 'Use the global fetch().'],
  [/^(better-)?sqlite3?$/, "Use DatabaseSync from 'node:sqlite'."],
  [/^(tsx|ts-node)(\/|$)/, 'node runs TypeScript by itself.'],
  [/^uuid$/, 'Use crypto.randomUUID().'],
];

const path = () => require('path');
const typeOf = (file) => native('files').modeOf(file) & 0o170000;
const isFile = (file) => typeOf(file) === 0o100000;

const manifests = new Map();

function manifestOf(directory) {
  const file = `${directory}/package.json`;
  if (!manifests.has(file) && isFile(file)) manifests.set(file, JSON.parse(readSource(file)));
  return manifests.get(file);
}

/** @param {string} file */
const readSource = (file) =>
  require('internal/fs/sync')
    .readFileSync(file, 'utf8')
    .replace(/^\ufeff/, '');

function* ancestors(directory) {
  for (; directory !== '/'; directory = path().dirname(directory)) yield directory;
  yield '';
}

/** The directory of the nearest `package.json`. */
const packageOf = (directory) => ancestors(directory).find((each) => manifestOf(each));

/** TypeScript names a file by what it would compile to. */
const asFile = (base) =>
  [base, ...EXTENSIONS.map((extension) => base + extension), base.replace(/(\.[cm]?)js$/, '$1ts')].find(isFile);

function asFileOrDirectory(base) {
  const file = asFile(base);
  if (file) return file;
  const main = manifestOf(base)?.main;
  const starts = typeof main === 'string' ? [main, `${main}/index`, 'index'] : ['index'];
  return starts
    .values()
    .map((start) => asFile(path().join(base, start)))
    .find(Boolean);
}

function chooseTarget(target, condition) {
  if (typeof target !== 'object' || target === null) return target;
  const applies = ([key]) => Array.isArray(target) || key === condition || key === 'node' || key === 'default';
  const choices = Object.entries(target)
    .filter(applies)
    .map(([, choice]) => chooseTarget(choice, condition));
  return choices.find((choice) => choice !== undefined);
}

/** Looks `key` up in a package's `exports` or `imports`, whose keys may hold a `*`. */
function mapped(table, key, condition) {
  if (Object.hasOwn(table, key)) return chooseTarget(table[key], condition);
  for (const pattern of Object.keys(table).sort((a, b) => b.indexOf('*') - a.indexOf('*'))) {
    const [start, end] = pattern.split('*');
    if (end !== undefined && key.startsWith(start) && key.endsWith(end)) {
      return chooseTarget(table[pattern], condition)?.replaceAll('*', key.slice(start.length, key.length - end.length));
    }
  }
}

function inPackage(root, subpath, condition) {
  const exported = manifestOf(root)?.exports;
  if (exported === undefined || exported === null) return asFileOrDirectory(root + subpath);
  const hasSubpaths = typeof exported === 'object' && Object.keys(exported)[0]?.startsWith('.');
  const target = mapped(hasSubpaths ? exported : { '.': exported }, `.${subpath}`, condition);
  if (target) return asFile(path().join(root, target));
  const message = `Package subpath '.${subpath}' is not defined by "exports" in ${root}/package.json`;
  throw coded(Error, 'ERR_PACKAGE_PATH_NOT_EXPORTED', message);
}

const isPath = (specifier) => /^(\/|\.\.?(\/|$))/.test(specifier);

function findFile(specifier, directory, condition) {
  if (specifier.startsWith('file:')) return asFile(require('url').fileURLToPath(specifier));
  if (isPath(specifier)) return asFileOrDirectory(path().resolve(directory, specifier));
  if (specifier.startsWith('#')) {
    const root = packageOf(directory);
    const target = root !== undefined && mapped(manifestOf(root).imports ?? {}, specifier, condition);
    return target && findFile(target, root, condition);
  }
  const [, name, subpath] = /^((?:@[^/]*\/)?[^/]*)(.*)$/s.exec(specifier);
  return ancestors(directory)
    .map((each) => inPackage(`${each}/node_modules/${name}`, subpath, condition))
    .find(Boolean);
}

function notFound(specifier, directory, condition) {
  const name = specifier.replace(/^node:/, '');
  const advice = ALTERNATIVES.find(([pattern]) => pattern.test(name))?.[1] ?? 'Packages cannot be installed here.';
  const detail = isPath(specifier)
    ? `There is no file ${path().resolve(directory, specifier)}.`
    : `${advice} Node's built-in modules are there, and packages in a node_modules directory.`;
  const code = condition === 'import' ? 'ERR_MODULE_NOT_FOUND' : 'MODULE_NOT_FOUND';
  return coded(Error, code, `Cannot find module '${specifier}'\n${detail}`);
}

/** @param {string} specifier */
const isBuiltin = (specifier) => BUILTINS.includes(specifier.replace(/^node:/, '')) && !PREFIXED.includes(specifier);

/**
 * @param {string} specifier @param {string} directory @param {'import' | 'require'} condition
 * @returns {string} a real path, or `node:NAME`
 */
function resolve(specifier, directory, condition) {
  const name = specifier.startsWith('node:') ? specifier.slice(5) : specifier;
  if (isBuiltin(specifier)) return `node:${name}`;
  const file = name === specifier && findFile(specifier, directory, condition);
  if (!file) throw notFound(specifier, directory, condition);
  return native('files').realpath(file);
}

/** `require.resolve.paths`. */
function searchPaths(specifier, directory) {
  if (specifier.startsWith('node:') || isBuiltin(specifier)) return null;
  return isPath(specifier) ? [directory] : Array.from(ancestors(directory), (each) => `${each}/node_modules`);
}

/** Whether the name or the package of `file` says that it is an ES module. @param {string} file */
function isDeclaredModule(file) {
  if (!/\.[jt]s$/.test(file)) return /\.m[jt]s$/.test(file);
  const root = packageOf(path().dirname(file));
  return root !== undefined && manifestOf(root).type === 'module';
}

/** @param {string} file absolute */
const directoryOf = (file) => file.slice(0, file.lastIndexOf('/')) || '/';

module.exports = { BUILTINS, directoryOf, isBuiltin, isDeclaredModule, readSource, resolve, searchPaths };
