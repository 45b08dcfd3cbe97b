// Code that the engine does not take as it is: TypeScript, a module that does not say so, or a mistake.

const engine = native('engine');
const parser = native('syntax');

/** For each file, the `[line, column, length]` of the text that was put in for its enums and the like. */
const shifts = new Map();

const isTypeScript = (file) => /\.[cm]?ts$/.test(file);

/** The column in the file as it was written. */
function originalColumn(file, line, column) {
  let original = column;
  for (const [shifted, start, length] of shifts.get(file) ?? [])
    if (shifted === line && start < column) original -= Math.min(length, column - start);
  return original;
}

/** Where the engine found a syntax error. */
function placeOf(error) {
  const [, file, line = 1, column = 1] = /^ {4}at (.*):(\d+):(\d+)$/m.exec(error.stack) ?? [];
  return { file, line: Number(line), column: Number(column), message: error.message };
}

/** The engine's place may be past the end, in the text that makes the code a function. */
function syntaxError({ line, column, message }, source, file) {
  const lines = source.trimEnd().split('\n');
  if (line > lines.length) {
    [line, column] = [lines.length, lines.at(-1).length + 1];
    if (/^(Unexpected|expecting|missing \))/.test(message)) message = 'Unexpected end of input';
  }
  const error = new SyntaxError(message);
  error.stack = `SyntaxError: ${message}\n    at ${file}:${line}:${column}`;
  return error;
}

/** Gives a syntax error of `file` its true place, and leaves any other error as it is. */
function explain(error, source, file) {
  const place = error instanceof SyntaxError && placeOf(error);
  return place.file === file ? syntaxError(place, source, file) : error;
}

/** Why `source` is not a module in JavaScript, if it is not. */
function mistakeAsModule(source) {
  try {
    require('internal/modules/esm').checkSyntax(source, '[check]');
  } catch (error) {
    return placeOf(error);
  }
}

/**
 * Gives `source` as JavaScript, with what kind of code that is.
 * @param {string} source @param {string} file
 * @param {Error} [failure] why the engine refused it; without one, it is known to be TypeScript
 * @returns {{ code: string, isModule: boolean, awaits?: boolean, returns?: boolean }}
 */
function toJavaScript(source, file, failure) {
  if (failure && !(failure instanceof SyntaxError)) throw failure;
  const found = parser.strip(source, !failure);
  if (!Array.isArray(found)) {
    const asModule = failure && mistakeAsModule(source);
    if (failure && !asModule) return { code: source, isModule: true };
    // Each reading stops at the first thing that it does not know, so the one that got furthest found the mistake.
    const readings = failure ? [placeOf(failure), asModule, found] : [found];
    throw syntaxError(readings.sort((a, b) => b.line - a.line || b.column - a.column)[0], source, file);
  }
  const [code, inserted, isModule, awaits, returns] = found;
  // `a < b > (c)` is a call in TypeScript, and must not become one in JavaScript.
  if (code !== undefined && failure && isModule && !mistakeAsModule(source)) return { code: source, isModule };
  shifts.set(file, inserted);
  return { code: code ?? source, isModule, awaits, returns };
}

/** Calls a function of the parser on code that is known to be JavaScript. */
function read(name, code, file) {
  const found = parser[name](code);
  if (found.message) throw syntaxError(found, code, file);
  return found;
}

module.exports = {
  explain,
  factsOf: (code, file) => JSON.parse(read('gatherFacts', code, file)),
  isTypeScript,
  originalColumn,
  placeOf,
  splitImports: (code, file) => read('splitImports', code, file),
  toJavaScript,
};
