// Code gets variables of its own, but shares the built-in objects with its caller.

const { compileFunction, runScript, runWithin } = native('engine');

const contexts = new WeakSet();
/** For each context, the `let`, `const` and `class` of earlier code. */
const lexicals = new WeakMap();
const KEEP_SCOPE = '__keepScope__';
const DEFAULT_FILE = 'evalmachine.<anonymous>';

const fileOf = (options) => (typeof options === 'string' ? options : options?.filename) ?? DEFAULT_FILE;

function createContext(context = {}) {
  contexts.add(context);
  return context;
}

/** A proxy cannot tell a read from a `typeof`, nor see what `var` and `function` declare. */
function mayBeUnset(name, code) {
  const word = name.replaceAll('$', '\\$');
  return new RegExp(`\\b(typeof[\\s(]+|function[\\s*]+|var\\s+([^;]*,\\s*)?)${word}(?![\\w$])`).test(code);
}

function within(options, work) {
  const timeout = options?.timeout;
  if (timeout === undefined) return work();
  const { coded, outOfRange } = require('internal/errors');
  if (!Number.isInteger(timeout) || timeout < 1 || timeout >= 2 ** 32)
    throw outOfRange('options.timeout', '>= 1 && <= 4294967295', timeout);
  let result;
  if (runWithin(() => void (result = work()), timeout)) return result;
  throw coded(Error, 'ERR_SCRIPT_EXECUTION_TIMEOUT', `Script execution timed out after ${timeout}ms`);
}

let isProbing = false;
const NOT_LEXICAL = Symbol('not lexical');

/** A getter and a setter for `name`, if earlier code declared it. Each scope is asked once about each name. */
function lexical(context, name) {
  const kept = lexicals.get(context);
  if (!kept || typeof name === 'symbol') return undefined;
  if (!kept.names.has(name)) kept.names.set(name, { asked: 0 });
  const entry = kept.names.get(name);
  while (!entry.access && entry.asked < kept.scopes.length) {
    const access = kept.scopes[entry.asked++](`[() => ${name}, function () { ${name} = arguments[0] }]`);
    isProbing = true;
    try {
      if (access[0]() !== NOT_LEXICAL) entry.access = access;
    } finally {
      isProbing = false;
    }
  }
  return entry.access;
}

function keepScope(context, evaluate) {
  if (!lexicals.has(context)) lexicals.set(context, { scopes: [], names: new Map() });
  lexicals.get(context).scopes.push(evaluate);
}

/** Names are looked up in the context and then among the language's own globals, and assigned in the context. */
function scopeOf(context, code) {
  return new Proxy(context, {
    has: (_, name) => name !== 'eval' && name !== 'arguments',
    set(target, name, value) {
      const access = lexical(context, name);
      return access ? (access[1](value), true) : Reflect.set(target, name, value);
    },
    get(target, name) {
      if (isProbing && typeof name === 'string') return NOT_LEXICAL;
      if (name === KEEP_SCOPE) return (evaluate) => keepScope(context, evaluate);
      const access = lexical(context, name);
      if (access) return access[0]();
      if (name === 'globalThis' || name in target) return name in target ? target[name] : target;
      if (Object.hasOwn(globalThis, name)) return globalThis[name];
      if (typeof name === 'symbol' || mayBeUnset(name, code)) return undefined;
      throw new ReferenceError(`${name} is not defined`);
    },
  });
}

/** @param {string} code @param {object} context */
function runInContext(code, context, options) {
  const run = compileFunction('function()', 'with (arguments[0]) return eval(arguments[1])', fileOf(options));
  // A declared function would stay inside the `eval`, and Node puts it in the context.
  const declared = Array.from(
    code.matchAll(/(?:^|[;}][ \t]*)(?:async\s+)?function\b[\s*]*([\w$]+)/gm),
    ([, name]) => name,
  );
  const exporting = declared
    .map((name) => `\n;var {} = [typeof ${name} === 'function' && (this.${name} = ${name})];`)
    .join('');
  const hasLexicals = /(^|[;}])[ \t]*(const|let|class)\b/m.test(code);
  const keeping = hasLexicals ? `\n;var {} = [${KEEP_SCOPE}(function () { return eval(arguments[0]); })];` : '';
  const body = declared.length > 0 ? `{${code}${exporting}${keeping}\n}` : code + keeping;
  return within(options, () => run.call(context, scopeOf(context, body), body));
}

const runInNewContext = (code, context, options) => runInContext(code, createContext(context), options);
const runInThisContext = (code, options) => within(options, () => runScript(code, fileOf(options)));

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
  compileFunction: (code, names = [], options) => compileFunction(`function(${names})`, code, fileOf(options)),
  createContext,
  isContext: (value) => contexts.has(value),
  runInContext,
  runInNewContext,
  runInThisContext,
};
