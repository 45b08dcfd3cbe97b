// `require`.

const { directoryOf, isDeclaredModule, readSource, resolve } = require('internal/modules/resolve');
const engine = native('engine');

const cache = { __proto__: null };
let mainModule;

class Module {
  /** @param {string} filename @param {Module} [parent] */
  constructor(filename, parent) {
    Object.assign(this, {
      id: filename,
      path: directoryOf(filename),
      exports: {},
      filename,
      loaded: false,
      children: [],
    });
    Object.defineProperties(this, { parent: { value: parent ?? null }, require: { value: makeRequire(this) } });
  }

  // Tests replace one of these three to stub a dependency.
  require(specifier) {
    return Module._load(specifier, this);
  }

  static _load(specifier, parent) {
    return load(Module._resolveFilename(specifier, parent), parent);
  }

  static _resolveFilename(specifier, parent, isMain, options) {
    if (typeof specifier !== 'string') require('internal/errors').expectType(specifier, 'string', 'id');
    let failure;
    for (const directory of options?.paths?.map((it) => require('path').resolve(it)) ?? [(parent ?? main()).path]) {
      try {
        return resolve(specifier, directory, 'require');
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure ?? require('internal/errors').coded(Error, 'MODULE_NOT_FOUND', `Cannot find module '${specifier}'`);
  }

  static _cache = cache;
}

const [usualRequire, usualLoad] = [Module.prototype.require, Module._load];

function main() {
  if (!mainModule) {
    mainModule = Object.assign(new Module(engine.mainScript().file), {
      id: '.',
      exports: require('internal/bootstrap').mainExports(),
    });
    cache[mainModule.filename] = mainModule;
  }
  return mainModule;
}

function makeRequire(parent) {
  function find(specifier, options) {
    const file = Module._resolveFilename(specifier, parent, false, options);
    return file.startsWith('node:') ? specifier : file;
  }
  const extras = { cache, resolve: find };
  extras.resolve.paths = (specifier) => require('internal/modules/resolve').searchPaths(specifier, parent.path);
  // The short way leaves more of a stack trace to the script's own frames.
  const scriptRequire = (specifier) =>
    Module.prototype.require === usualRequire && Module._load === usualLoad
      ? load(Module._resolveFilename(specifier, parent), parent)
      : Module.prototype.require.call(parent, specifier);
  Object.assign(scriptRequire, extras);
  return Object.defineProperty(scriptRequire, 'main', { get: main, enumerable: true });
}

const asFunction = (code, file) =>
  engine.compileFunction('function(exports, require, module, __filename, __dirname)', code, file);

/** @param {string} file @returns {Function | string} the file's code as a function, or the text of an ES module */
function compile(file) {
  const { explain, isTypeScript, toJavaScript } = require('internal/syntax');
  const [source, isDeclared] = [readSource(file), isDeclaredModule(file)];
  let failure;
  try {
    if (!isTypeScript(file)) return isDeclared ? source : asFunction(source, file);
  } catch (error) {
    failure = error;
  }
  const { code, isModule, awaits } = toJavaScript(source, file, failure);
  try {
    return isDeclared || isModule || awaits ? code : asFunction(code, file);
  } catch (error) {
    throw explain(error, source, file);
  }
}

function readJson(file) {
  try {
    return JSON.parse(readSource(file));
  } catch (error) {
    throw new SyntaxError(`${file}: ${error.message}`);
  }
}

function evaluate(record, compiled) {
  const file = record.filename;
  if (file.endsWith('.json')) return void (record.exports = readJson(file));
  const body = compiled ?? compile(file);
  if (typeof body === 'function') body.call(record.exports, record.exports, record.require, record, file, record.path);
  else record.exports = require('internal/modules/esm').importNow(file);
}

/** @param {string} file what `resolve` gave @param {Module} [parent] @param {Function} [compiled] */
function load(file, parent, compiled) {
  if (file.startsWith('node:')) return require(file.slice(5));
  if (file in cache) return cache[file].exports;
  const record = (cache[file] = new Module(file, parent));
  try {
    evaluate(record, compiled);
  } catch (error) {
    delete cache[file];
    throw error;
  }
  parent?.children.push(record);
  record.loaded = true;
  return record.exports;
}

module.exports = { Module, compile, load, main };
