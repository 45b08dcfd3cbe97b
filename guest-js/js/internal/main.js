// Starts a main script that is not simply the body of a function.

const { explain, placeOf, splitImports, toJavaScript } = require('internal/syntax');
const engine = native('engine');

const esm = () => require('internal/modules/esm');

function asModule(code, file, onlyChecks) {
  const ending = (onlyChecks ? esm().checkSyntax : engine.runModule)(code, file);
  // Node runs a module inside a promise job, so its promises come before its ticks.
  return () => (engine.runJobs(), ending);
}

/** For a script that both imports and returns. Its imports become a module, and the rest a function of their bindings. */
function asBodyWithImports(code, file, onlyChecks) {
  const [body, declarations, names] = splitImports(code, file);
  const run = engine.compileFunction(`async function(${names})`, body, file);
  if (onlyChecks) return esm().checkSyntax(declarations, file);
  const bindings = esm().importBindings(declarations, names, file);
  return async () => run(...(await bindings));
}

function asBody(code, file, format) {
  const body = engine.compileFunction('async function()', code, file);
  if (format === 'print') return async () => console.log(engine.runScript(code, file));
  return () => body.call(require('internal/bootstrap').mainExports());
}

/** @returns {{ code: string, run: () => Promise<unknown> }} the script as JavaScript, and a function that runs it */
function compile(source, file, format, isTypeScript) {
  let failure;
  try {
    if (!isTypeScript)
      return { code: source, run: format === 'module' ? asModule(source, file) : asBody(source, file, format) };
  } catch (error) {
    if (!(error instanceof SyntaxError) || placeOf(error).file !== file) throw error;
    failure = error;
  }
  const { code, isModule, returns } = toJavaScript(source, file, failure);
  try {
    if (!isModule && format !== 'module') return { code, run: asBody(code, file, format) };
    return { code, run: (returns ? asBodyWithImports : asModule)(code, file, format === 'check') };
  } catch (error) {
    throw explain(error, source, file);
  }
}

/** @returns {Promise<unknown>} the end of the script */
function start() {
  const { file, format, preloads, isTypeScript } = engine.mainScript();
  for (const name of preloads) require('internal/modules/commonjs').main().require(name);
  const { run } = compile(engine.mainSource(), file, format, isTypeScript);
  return format === 'check' ? Promise.resolve() : run();
}

module.exports = { compile, start };
