// Starts a main script that is not simply the body of a function.

const engine = native('engine');

const TYPE_SYNTAX = [
  /^\s*(export\s+)?(declare\s+)?(interface|enum|namespace)\s+\w+/,
  /^\s*(export\s+|import\s+)?type\s+[\w{]/,
  /\b(const|let|var)\s+[\w$]+\s*:/,
  /[(,]\s*(\.\.\.)?[\w$]+\??\s*:\s*(string|number|boolean|any|unknown|[A-Z]\w*)\b[^'"]*\)/,
  /\)\s*:\s*[\w<>[\]| ]+\s*(=>|\{)/,
  /\bas\s+(const|any|unknown|string|number|[A-Z]\w*)\b/,
  /^\s*(private|public|protected|readonly)\s+\w|^\s*\w+\??\s*:\s*(string|number|boolean)\b/,
  /\b(function|class|new)\s+[\w$]+\s*<[A-Za-z]/,
];

const lineOf = (error) => Number(/:(\d+):\d+\)?$/m.exec(error.stack)?.[1] ?? 0);

const KEYWORD =
  /^(break|case|catch|class|const|continue|default|do|else|export|finally|for|function|if|import|new|return|switch|throw|try|var|while)$/;

/** Whether `text` ends with a whole argument of a call that is still open. */
function followsArgument(text) {
  let rest = text.replace(/(['"`])(?:\\.|(?!\1)[^\\])*\1/g, '0');
  for (let last; last !== rest;)
    [last, rest] = [rest, rest.replace(/\([^()[\]{}]*\)|\[[^()[\]{}]*\]|\{[^()[\]{}]*\}/g, '0')];
  const callee = /(?<!function\s+[\w$]*)([\w$]+)\([^([{]*[\w$]\s*$/.exec(rest)?.[1];
  return callee !== undefined && !KEYWORD.test(callee);
}

/** V8's message, which names the token that the engine only points at. */
function nameToken(message, line, column) {
  const [before, after] = [line.slice(0, column - 1).slice(-200), line.slice(column - 1)];
  if (message === 'Identifier has already been declared') {
    const name = /\b(?:let|const)\s+([\w$]+)\s*$/.exec(before)?.[1];
    return name ? `Identifier '${name}' has already been declared` : message;
  }
  if (/\bawait\s+$/.test(before) && /^(expecting|Unexpected)/.test(message))
    return 'await is only valid in async functions and the top level bodies of modules';
  if (/^Unexpected (string|number|identifier|token ';')/.test(message) && followsArgument(before))
    return 'missing ) after argument list';
  const token = /^(?:[\w$]+|=>|[=!]=*|&&|\|\||\?\?|\S)/.exec(after)?.[0];
  if (!token || !/^(expecting (';'|field name)|variable name expected|invalid property name)$/.test(message))
    return message;
  if (/^\d/.test(token)) return 'Unexpected number';
  if (/^['"]/.test(token)) return 'Unexpected string';
  return `Unexpected ${/^[\w$]/.test(token) && !KEYWORD.test(token) ? 'identifier' : 'token'} '${token}'`;
}

/** Points a syntax error at a line that exists, and says so if the line is TypeScript. */
function explain(error, source, file) {
  if (!(error instanceof SyntaxError) || !error.stack.split('\n')[1]?.includes(file)) return error;
  const lines = source.trimEnd().split('\n');
  let frame = error.stack.split('\n')[1];
  if (lineOf(error) > lines.length) {
    error.message = 'Unexpected end of input';
    frame = `    at ${file}:${lines.length}:${lines.at(-1).length + 1}`;
  } else {
    const [line, column] = [lines[lineOf(error) - 1] ?? '', Number(/:(\d+)\)?$/.exec(frame)?.[1] ?? 1)];
    error.message = nameToken(error.message, line, column);
    if (TYPE_SYNTAX.some((pattern) => pattern.test(line)))
      error.message += ' (this looks like TypeScript, which does not run here: drop the type annotations)';
  }
  error.stack = `SyntaxError: ${error.message}\n${frame}`;
  return error;
}

/** Whether code that failed to compile as a function's body might be a module. @param {string} source */
const mayBeModule = (source) => /(^|[;}\s])(import\s*(?:[\s{*"']|\.\s*meta\b)|export[\s{*])/.test(source);

/** @returns {() => Promise<unknown>} a function that runs the script */
function compile(source, file, format) {
  if (format !== 'module') {
    try {
      return engine.compileFunction('async function()', source, file);
    } catch (error) {
      if (!mayBeModule(source)) throw error;
    }
  }
  try {
    const ending = (format === 'check' ? require('internal/modules/esm').checkSyntax : engine.runModule)(source, file);
    // Node runs a module inside a promise job, so its promises come before its ticks.
    return () => (engine.runJobs(), ending);
  } catch (error) {
    if (error.message !== 'return not in a function') throw error;
    return require('internal/modules/imports').compileWithImports(source, file, format === 'check');
  }
}

/** @returns {Promise<unknown>} the end of the script */
function start() {
  const [[file, format, , preloads], source] = [engine.mainScript(), engine.mainSource()];
  for (const name of preloads) require('internal/modules/commonjs').main().require(name);
  let run;
  try {
    if (format === 'print') return Promise.resolve(console.log(engine.runScript(source, file)));
    run = compile(source, file, format);
  } catch (error) {
    throw explain(error, source, file);
  }
  return format === 'check' ? Promise.resolve() : run();
}

module.exports = { compile, explain, mayBeModule, start };
