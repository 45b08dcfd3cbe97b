// Asks the engine which names a piece of code declares. A word in a string or a comment is asked about too, to no effect.

const { compileFunction } = native('engine');

const WORD = /[\p{ID_Start}$_][\p{ID_Continue}$]*/gu;
const NOT_NAMES = new Set(
  `arguments break case catch class const continue debugger default delete do else enum eval export extends false finally
  for function if implements import in instanceof interface let new null package private protected public return static
  super switch this throw true try typeof var void while with yield`.split(/\s+/),
);

/** What a scope gives, while it is being asked, for a name that the code has not declared. */
const UNDECLARED = Symbol('undeclared');

const isOwnToEval = (name) => name === 'eval' || name === 'arguments';
const emptyScope = new Proxy({}, { has: (_, name) => !isOwnToEval(name), get: () => UNDECLARED });

/** `var` and `function` take effect before the first statement, which here is also the last. */
const DRY_RUN = `with (arguments[0]) return (function () {
  try { eval(arguments[0]); } catch (thrown) { if (thrown !== 0) return; }
  return eval(arguments[1]);
})(arguments[1], arguments[2])`;

let dryRun;

/** Every word that could be a name. @param {string} code */
const wordsOf = (code) => [...new Set(code.match(WORD))].filter((word) => !NOT_NAMES.has(word));

/**
 * Runs none of `code`. `others` are the words that are neither, of which `let`, `const` and `class` may declare some.
 * @param {string} code
 * @returns {{ functions: string[], variables: string[], others: string[] } | undefined} nothing if it does not compile
 */
function declarationsOf(code) {
  dryRun ??= compileFunction('function()', DRY_RUN, 'node:vm');
  const words = wordsOf(code);
  const values = dryRun(emptyScope, `throw 0;${code.startsWith('#!') ? '//' : ''}${code}`, `[${words}]`);
  const having = (test) => words.filter((_, index) => test(values[index]));
  return (
    values && {
      functions: having((value) => typeof value === 'function'),
      variables: having((value) => value === undefined),
      others: having((value) => value === UNDECLARED),
    }
  );
}

module.exports = { UNDECLARED, declarationsOf, isOwnToEval };
