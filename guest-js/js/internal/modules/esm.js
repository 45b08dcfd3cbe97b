// What the engine asks when it imports a module.

const { directoryOf, readSource, resolve } = require('internal/modules/resolve');
const engine = native('engine');

/** Values for the modules that are made up here, which read them from `import.meta.value`. */
const values = new Map();
let isChecking = false;

/** @param {string} specifier @param {string} importer */
exports.resolve = (specifier, importer) => {
  if (isChecking) return 'node:path';
  return resolve(specifier, importer.startsWith('/') ? directoryOf(importer) : native('system').cwd(), 'import');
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
  const commonjs = require('internal/modules/commonjs');
  const isCode = !name.startsWith('node:') && !name.endsWith('.json');
  const compiled = isCode ? commonjs.compile(name) : undefined;
  if (isCode && !compiled) return readSource(name);
  const value = commonjs.load(name, undefined, compiled);
  values.set(name, value);
  const keys = Object(value) === value && !name.endsWith('.json') ? Object.keys(value) : [];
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
  const toUrl = (file) =>
    file.startsWith('/') ? `file://${encodeURI(file).replace(/[?#]/g, encodeURIComponent)}` : file;
  Object.assign(meta, { dirname: directoryOf(name), filename: name, url: toUrl(name) });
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
