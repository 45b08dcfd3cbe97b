// Lets a script both `import` and `return`. Its import declarations become a module of their own, and the rest a
// function that takes their bindings.
//
// Only the engine's parser decides what is a declaration, so text in a string, a template or a comment is never touched.

const engine = native('engine');

const GAP = /(?:\s+|\/\/.*|\/\*[^]*?\*\/)*/y;
const TOKEN = /[\p{ID_Start}$_][\p{ID_Continue}$]*|"(?:[^"\\\n]|\\[^])*"|'(?:[^'\\\n]|\\[^])*'|[{},*:]/uy;
/** Where a statement starts, the parser refuses this word by name. In a string or a comment it has other complaints. */
const [PROBE, PROBE_MESSAGE] = [' enum', /\benum\b/];

const isString = (token) => token[0] === '"' || token[0] === "'";

/** @returns {{ text: string, end: number } | undefined} */
function tokenAt(source, at) {
  GAP.lastIndex = at;
  TOKEN.lastIndex = at + GAP.exec(source)[0].length;
  const text = TOKEN.exec(source)?.[0];
  return text && { text, end: TOKEN.lastIndex };
}

/** The end and the bindings of the declaration at `start`, if the text there has the form of one. */
function declarationAt(source, start) {
  const names = [];
  let [token, previous, isInBraces] = [tokenAt(source, start), '', false];
  if (token?.text !== 'import') return undefined;
  while ((token = tokenAt(source, token.end)) && (isInBraces || !isString(token.text))) {
    const { text } = token;
    const isLast = text === 'from' && !isInBraces && isString(tokenAt(source, token.end)?.text ?? '');
    if ((text === ',' || text === '}' || isLast) && !'{},'.includes(previous)) names.push(previous);
    isInBraces = text === '{' || (isInBraces && text !== '}');
    previous = text;
  }
  if (!token) return undefined;
  const keyword = tokenAt(source, token.end);
  if (keyword?.text === 'with' && tokenAt(source, keyword.end)?.text === '{')
    while (token && token.text !== '}') token = tokenAt(source, token.end);
  return token && { start, end: token.end, names };
}

function compileError(body, file) {
  try {
    engine.compileFunction('async function()', body, file);
  } catch (error) {
    return error;
  }
}

/** The declaration that `error`, from compiling `body`, is about. */
function declarationOf(error, body, file) {
  const line = Number(/:(\d+):\d+\)?$/m.exec(error.stack)?.[1]);
  const lineEnd = body.split('\n', line).join('\n').length;
  const lineStart = body.lastIndexOf('\n', lineEnd - 1) + 1;
  // The error is at the token after `import`, which may be on a later line.
  for (let at = body.lastIndexOf('import', lineEnd); at >= 0; at = at > 0 ? body.lastIndexOf('import', at - 1) : -1) {
    const next = tokenAt(body, at + 'import'.length);
    const found = next?.end > lineStart && declarationAt(body, at);
    if (found && PROBE_MESSAGE.test(compileError(body.slice(0, at) + PROBE, file)?.message)) return found;
  }
}

/**
 * Lines and columns keep their numbers.
 * @param {string} source @param {string} file @param {boolean} onlyChecks
 * @returns {() => Promise<unknown>} a function that runs the script
 */
exports.compileWithImports = (source, file, onlyChecks) => {
  const [declarations, names] = [[], []];
  let body = source;
  for (let error; (error = compileError(body, file)); ) {
    const found = declarationOf(error, body, file);
    if (!found) throw error;
    const text = body.slice(found.start, found.end);
    declarations.push(text);
    names.push(...found.names);
    body = `${body.slice(0, found.start)};${text.slice(1).replace(/[^\n]/g, ' ')}${body.slice(found.end)}`;
  }
  const run = engine.compileFunction(`async function(${names})`, body, file);
  const esm = require('internal/modules/esm');
  if (onlyChecks) return esm.checkSyntax(declarations.join(';'), file);
  const bindings = esm.importBindings(declarations.join(';'), names, file);
  return async () => run(...(await bindings));
};
