// Code gets variables of its own, but shares the built-in objects with its caller.

const { compileFunction, runScript, runWithin } = native('engine');

const { UNDECLARED, declarationsOf, isOwnToEval } = require('internal/names');

const contexts = new WeakSet();
/** For each context, a getter and a setter for each name that code has declared and that is no property of it. */
const bindings = new WeakMap();
const KEEP_SCOPE = '__keepScope__';
/** Follows the code, to hand over a way into its scope. A declaration leaves the code's own value as the result. */
const EPILOGUE = `\n;var {} = [${KEEP_SCOPE}(function () { return eval(arguments[0]); })];`;
/** Code with none of these words declares nothing, and needs no epilogue. */
const MAY_DECLARE = /\b(var|function|let|const|class)\b/;
const DEFAULT_FILE = 'evalmachine.<anonymous>';

const fileOf = (options) => (typeof options === 'string' ? options : options?.filename) ?? DEFAULT_FILE;

function createContext(context = {}) {
  contexts.add(context);
  return context;
}

/** A proxy cannot tell a read from a `typeof`. */
const mayBeInTypeof = (name, code) => require('internal/syntax').factsOf(code, DEFAULT_FILE).probedNames.includes(name);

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

/** Gives `context` what code has declared. `evaluate` runs an expression in the code's scope. */
function keepDeclarations(context, { functions, variables, others }, evaluate) {
  const names = [...functions, ...variables, ...others];
  const accessors = evaluate(`[${names.map((name) => `[() => ${name}, function () { ${name} = arguments[0] }]`)}]`);
  isProbing = true;
  const values = accessors.map(([get]) => get());
  isProbing = false;
  names.forEach((name, index) => {
    if (values[index] === UNDECLARED) return;
    if (index < functions.length + variables.length) context[name] = values[index];
    else bindings.get(context).set(name, accessors[index]);
  });
}

/**
 * Names are looked up in the context and then among the language's own globals, and assigned in the context.
 * `hoisted(name)` reads a variable of the function that the code runs in, which is where `var` puts it.
 */
function scopeOf(context, code, declared, hoisted) {
  if (!bindings.has(context)) bindings.set(context, new Map());
  const [kept, functions, variables] = [
    bindings.get(context),
    new Set(declared?.functions),
    new Set(declared?.variables),
  ];
  return new Proxy(context, {
    has: (_, name) => !isOwnToEval(name) && !functions.has(name),
    set: (target, name, value) =>
      kept.has(name) ? (kept.get(name)[1](value), true) : Reflect.set(target, name, value),
    get(target, name) {
      if (typeof name === 'symbol') return undefined;
      if (isProbing) return UNDECLARED;
      if (name === KEEP_SCOPE) return (evaluate) => keepDeclarations(context, declared, evaluate);
      if (kept.has(name)) return kept.get(name)[0]();
      if (name === 'globalThis' || name in target) return name in target ? target[name] : target;
      if (variables.has(name)) return hoisted(name);
      if (Object.hasOwn(globalThis, name)) return globalThis[name];
      if (mayBeInTypeof(name, code)) return undefined;
      throw new ReferenceError(`${name} is not defined`);
    },
  });
}

const RUNNER = 'with (arguments[0](function () { return eval(arguments[0]); })) return eval(arguments[1])';

/** @param {string} code @param {object} context */
function runInContext(code, context, options) {
  const run = compileFunction('function()', RUNNER, fileOf(options));
  const declared = MAY_DECLARE.test(code) ? declarationsOf(code) : undefined;
  let evaluate;
  // Strict code puts nothing there.
  const hoisted = (name) => evaluate(`typeof ${name} === 'undefined' ? undefined : ${name}`);
  const enter = (evaluator) => ((evaluate = evaluator), scopeOf(context, code, declared, hoisted));
  const result = within(options, () => run.call(context, enter, declared ? code + EPILOGUE : code));
  // A `var` with no value, or a function in a block, has not gone through the scope.
  for (const name of declared?.variables ?? []) if (!(name in context)) context[name] = hoisted(name);
  return result;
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
