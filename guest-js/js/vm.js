// Code gets variables of its own, but shares the built-in objects with its caller.

const { compileFunction, runScript } = native('engine');

const contexts = new WeakSet();
const DEFAULT_FILE = 'evalmachine.<anonymous>';

const fileOf = (options) => (typeof options === 'string' ? options : options?.filename) ?? DEFAULT_FILE;

function createContext(context = {}) {
  contexts.add(context);
  return context;
}

/** Names are looked up in the context and then among the language's own globals, and assigned in the context. */
function scopeOf(context) {
  return new Proxy(context, {
    has: (_, name) => name !== 'eval' && name !== 'arguments',
    get(target, name) {
      if (name === 'globalThis' || name in target) return name in target ? target[name] : target;
      return Object.hasOwn(globalThis, name) ? globalThis[name] : undefined;
    },
  });
}

/** @param {string} code @param {object} context */
function runInContext(code, context, options) {
  if (options?.timeout)
    throw require('internal/errors').unsupported("vm's timeout", 'run the code with execSync and a timeout');
  const run = compileFunction('function()', 'with (arguments[0]) return eval(arguments[1])', fileOf(options));
  // A declared function would stay inside the `eval`, and Node puts it in the context.
  const declared = Array.from(code.matchAll(/^(?:async\s+)?function\b[\s*]*([\w$]+)/gm), ([, name]) => name);
  const exporting = declared.map((name) => `\n;var {} = [this.${name} = ${name}];`).join('');
  const body = declared.length > 0 ? `{${code}${exporting}\n}` : code;
  return run.call(context, scopeOf(context), body);
}

const runInNewContext = (code, context, options) => runInContext(code, createContext(context), options);
const runInThisContext = (code, options) => runScript(code, fileOf(options));

class Script {
  #code;

  constructor(code, options) {
    compileFunction('function()', code, fileOf(options));
    this.#code = code;
  }

  runInContext(...args) {
    return runInContext(this.#code, ...args);
  }

  runInNewContext(...args) {
    return runInNewContext(this.#code, ...args);
  }

  runInThisContext(options) {
    return runInThisContext(this.#code, options);
  }
}

module.exports = {
  Script,
  createContext,
  isContext: (value) => contexts.has(value),
  runInContext,
  runInNewContext,
  runInThisContext,
};
