// What the engine asks when it imports a module.

const { directoryOf, readSource, resolve } = require('internal/modules/resolve');
const engine = native('engine');

/** Values for the modules that are made up here, which read them from `import.meta.value`. */
const values = new Map();
/** The files of modules whose specifiers had a query or a fragment, each of which makes a module of its own. */
const files = new Map();
let isChecking = false;

const DATA_URL = /^data:(?:text|application)\/javascript([^,]*),(.*)$/s;

const fileOf = (name) => files.get(name) ?? name;

/** @param {string} specifier @param {string} caller */
exports.resolve = (specifier, caller) => {
  const importer = caller.replace(/^eval at /, '');
  if (isChecking) return 'node:path';
  if (DATA_URL.test(specifier)) return specifier;
  const [, bare = specifier, suffix] = /^((?:file:|[./])[^?#]*)([?#].*)$/s.exec(specifier) ?? [];
  const file = resolve(
    bare,
    importer.startsWith('/') ? directoryOf(fileOf(importer)) : native('system').cwd(),
    'import',
  );
  if (!suffix) return file;
  files.set(file + suffix, file);
  return file + suffix;
};

/** Compiles a module without loading its imports, which could run code. @param {string} source @param {string} file */
exports.checkSyntax = (source, file) => {
  isChecking = true;
  try {
    engine.checkModule(source, file);
  } finally {
    isChecking = false;
  }
};

/** @param {string} name what `resolve` gave @returns {string} the source of an ES module */
exports.load = (name) => {
  const [, form, data] = DATA_URL.exec(name) ?? [];
  if (data !== undefined)
    return form.endsWith(';base64')
      ? `${require('buffer').Buffer.from(data, 'base64')}`
      : require('querystring').unescape(data);
  const commonjs = require('internal/modules/commonjs');
  const file = fileOf(name);
  const isJson = file.endsWith('.json');
  const isCode = !file.startsWith('node:') && !isJson;
  const compiled = isCode ? commonjs.compile(file) : undefined;
  if (typeof compiled === 'string') return compiled;
  if (isJson && file !== name) values.set(name, JSON.parse(readSource(file)));
  else values.set(name, commonjs.load(file, undefined, compiled));
  const value = values.get(name);
  const keys = Object(value) === value && !isJson ? Object.keys(value) : [];
  const exported = keys.filter((key) => key !== 'default').map((key) => JSON.stringify(key));
  const lines = exported.map((key, index) => `const v${index} = value[${key}]; export { v${index} as ${key} };`);
  return `const { value } = import.meta; export default value; ${lines.join(' ')}`;
};

/** @param {object} meta @param {string} name */
exports.fillMeta = (meta, name) => {
  if (values.has(name)) {
    meta.value = values.get(name);
    values.delete(name);
    return;
  }
  const toUrl = (target) => {
    const path = encodeURI(fileOf(target)).replace(/[?#]/g, encodeURIComponent);
    return target.startsWith('/') ? `file://${path}${target.slice(fileOf(target).length)}` : target;
  };
  Object.assign(meta, { dirname: directoryOf(fileOf(name)), filename: fileOf(name), url: toUrl(name) });
  meta.main = name === require('internal/modules/commonjs').main().filename;
  meta.resolve = (specifier) => toUrl(exports.resolve(specifier, name));
};

let imports = 0;

/** `require` of an ES module. @param {string} file */
exports.importNow = (file) => {
  const [name, box] = [`node:require-${++imports}`, {}];
  values.set(name, box);
  const ending = engine.runModule(`import * as all from ${JSON.stringify(file)}; import.meta.value.all = all;`, name);
  const [state, reason] = engine.promiseState(ending);
  if (state === 'fulfilled') return box.all;
  ending.catch(() => {});
  if (state === 'rejected') throw reason;
  const message = `require() cannot load ${file}, which uses top-level await. Use import() instead.`;
  throw require('internal/errors').coded(Error, 'ERR_REQUIRE_ASYNC_MODULE', message);
};

/** Runs import declarations as if they stood in `file`. @returns {Promise<unknown[]>} the values of `names` */
exports.importBindings = (declarations, names, file) => {
  const box = {};
  values.set(file, box);
  return engine.runModule(`${declarations}; import.meta.value.bindings = [${names}];`, file).then(() => box.bindings);
};
