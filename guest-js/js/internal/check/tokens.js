// Splits code that is known to compile into tokens.

const NEXT =
  /\s+|\/\/.*|\/\*[^]*?\*\/|([\p{ID_Start}$_#][\p{ID_Continue}$]*)|(\.?\d(?:[eE][-+]|[\w.])*)|("(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*')|(\.\.\.|\?\.(?!\d)|=>|\+\+|--|[^])/uy;
const TEMPLATE_PART = /(?:[^`\\$]|\\[^]|\$(?!\{))*(`|\$\{)/y;
const REGEXP_REST = /(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\/\w*/y;
const BEFORE_EXPRESSION = /^(return|typeof|case|in|of|void|delete|throw|new|else|do|yield|await|instanceof)$/;
const CLOSERS = { '(': ')', '[': ']', '{': '}' };

/** Only ever given one literal, so nothing runs. */
const valueOf = (literal) => native('engine').runScript(`(${literal})`, 'literal');

function endsExpression(token) {
  if (token?.kind === 'mark') return [')', ']', '}', '++', '--'].includes(token.text);
  return token !== undefined && !(token.kind === 'name' && BEFORE_EXPRESSION.test(token.text));
}

/**
 * A `kind` is name, literal, mark or other. An opening bracket has the index of its closer in `end`.
 * @param {string} source @returns {{ kind: string, text: string, line: number, value?: unknown, end?: number }[]}
 */
exports.tokenize = (source) => {
  const [tokens, open] = [[], []];
  let [at, line] = [0, 1];

  function take(pattern) {
    pattern.lastIndex = at;
    const found = pattern.exec(source);
    at += found?.[0].length ?? 0;
    if (found?.[0].includes('\n')) line += found[0].split('\n').length - 1;
    return found;
  }

  function templatePart(isFirst) {
    const start = line;
    const [text, ending] = take(TEMPLATE_PART) ?? [];
    if (isFirst && ending === '`')
      return tokens.push({ kind: 'literal', text: '', line: start, value: valueOf(`\`${text}`) });
    if (ending === '${')
      open.push(Object.assign(tokens[tokens.push({ kind: 'mark', text: '${', line }) - 1], { isTemplate: true }));
  }

  function mark(text) {
    if (text === '`') return templatePart(true);
    if (text === '/' && !endsExpression(tokens.at(-1)) && take(REGEXP_REST))
      return tokens.push({ kind: 'other', text: '', line });
    const token = tokens[tokens.push({ kind: 'mark', text, line }) - 1];
    if (text in CLOSERS) return open.push(token);
    const opener = ')]}'.includes(text) ? open.pop() : undefined;
    if (opener) opener.end = tokens.length - 1;
    if (opener?.isTemplate) templatePart(false);
  }

  while (at < source.length) {
    const [, name, number, string, other] = take(NEXT);
    if (name) tokens.push({ kind: 'name', text: name, line });
    else if (number ?? string)
      tokens.push({
        kind: 'literal',
        text: '',
        line,
        get value() {
          return valueOf(number ?? string);
        },
      });
    else if (other) mark(other);
  }
  return tokens;
};
