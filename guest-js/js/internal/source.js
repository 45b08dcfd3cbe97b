// Reads the script's text at the place of an error, to say what the engine's message leaves out.

const engine = native('engine');

const NAME = /^[\w$]+(?:\??\.[\w$]+)*/;
const NAME_AT_END = /[\w$.?#]*$/;
const NOT_CALLEES = /^(if|for|while|switch|catch|return|await|typeof|async|function|)$/;
/** How far from the place a minified line is looked at. */
const REACH = 200;
const MAX_LITERALS = 20;

let mainSource;

/** Empty if it cannot be read. */
function sourceOf(file) {
  try {
    if (file === engine.mainScript()[0]) return (mainSource ??= engine.mainSource());
    return require('internal/fs/sync').readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

/** @param {string} file @param {number} number counted from 1 @returns {string} */
const lineAt = (file, number) => sourceOf(file).split(/\r?\n/, number)[number - 1] ?? '';

/** Whether an error is made with `text` in `file`. Merely comparing a message with it does not count. */
function hasLiteral(file, text) {
  const parts = sourceOf(file).split(text, MAX_LITERALS).slice(0, -1);
  return parts.some((part) => /(Error|super)\(\s*['"`]$/.test(part.slice(-REACH)));
}

function around(site) {
  const [line, at] = [lineAt(site.getFileName(), site.getLineNumber()), site.getColumnNumber() - 1];
  return [line.slice(Math.max(0, at - REACH), at), line.slice(at, at + REACH)];
}

/** The callees of the calls whose arguments are still open at the end of `text`. */
function enclosingCallees(text) {
  const callees = [];
  for (let index = text.length - 1, depth = 0, isInLast = true; index >= 0; index--) {
    if (')]}'.includes(text[index])) depth++;
    else if (depth > 0) depth -= Number('([{'.includes(text[index]));
    else if (text[index] === ',') isInLast = false;
    else if (text[index] === ';' || (isInLast && text.startsWith('=>', index))) break;
    else if (text[index] === '(')
      [callees[callees.length], isInLast] = [NAME_AT_END.exec(text.slice(0, index))[0], true];
    else if (text[index] === '{' && /(\)|=>|try|else)\s*$/.test(text.slice(0, index))) break;
  }
  return callees;
}

function isBuiltIn(name) {
  const [root, member, ...rest] = name.split('.');
  const found = rest.length === 0 && Object.getOwnPropertyDescriptor(globalThis, root)?.value;
  return typeof (member ? found?.[member] : found) === 'function';
}

/** The engine points at the callee or into its last argument, so there may be several suspects. */
function calleeAt(site) {
  const [before, after] = around(site);
  const own = /^[\w$.]+(?=\s*\()/.exec(after)?.[0];
  const suspects = [own ? NAME_AT_END.exec(before)[0] + own : '', ...enclosingCallees(before)];
  const names = suspects.filter((name) => !NOT_CALLEES.test(name) && !isBuiltIn(name));
  return names.map((name) => name.replace(/^\??\./, '(intermediate value)$&')).join(' or ');
}

/** What a `for...of` or a spread at the site goes over, if that is a plain name. */
function iteratedAt(site) {
  const [before, after] = around(site);
  const start = /(?:\bof\s+|\.\.\.)([\w$]+(?:\??\.[\w$]*)*|)$/.exec(before)?.[1];
  const name = NAME.exec(after)?.[0];
  return start !== undefined && name && /^\s*[),\]]/.test(after.slice(name.length)) ? start + name : '';
}

/** Whether the assignment at the site is to a plain name. */
function isVariableAt(site) {
  const [before, after] = site?.getFileName() ? around(site) : ['', ''];
  return !before.endsWith('.') && /^(\+\+|--)?[\w$]+\s*([-+*/|&?]*=|\+\+|--|;|$)/.test(after);
}

/** Whether `name` is called with `new` near the site. */
const isConstructedAt = (site, name) => around(site).join('').includes(`new ${name}(`);

/** The first key and the source of the one `{ key } = name` on the rest of the site's line. */
function destructuredAt(site) {
  const found = [...around(site)[1].matchAll(/\{\s*([\w$]+)[^{}]*\}\s*=\s*([\w$.]+)\s*(?:[;,}]|$)/g)];
  return found.length === 1 ? found[0].slice(1) : [];
}

/** The `key` of `name.key = value` at the site. */
const assignedKeyAt = (site) => /^[\w$.]*\.([\w$]+)\s*=(?!=)/.exec(around(site)[1])?.[1];

/** The `key` of the one `delete name.key` near the site. */
function deletedKeyAt(site) {
  const found = [
    ...around(site)
      .join('')
      .matchAll(/\bdelete\s+(?:[\w$.]*\.([\w$]+)(?![\w$.[]))?/g),
  ];
  return found.length === 1 ? found[0][1] : undefined;
}

module.exports = {
  assignedKeyAt,
  calleeAt,
  deletedKeyAt,
  destructuredAt,
  hasLiteral,
  isConstructedAt,
  isVariableAt,
  iteratedAt,
  lineAt,
};
