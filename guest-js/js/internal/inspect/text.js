// Quoting, colouring and measuring text.

const ESCAPES = { '\n': '\\n', '\t': '\\t', '\r': '\\r', '\b': '\\b', '\f': '\\f', '\\': '\\\\', "'": "\\'" };
const NEEDS_ESCAPE = /[\0-\x1f\x7f-\x9f\\'\p{Surrogate}]/u;
const ALL_ESCAPED = new RegExp(NEEDS_ESCAPE, 'gu');

function escape(character) {
  const code = character.charCodeAt(0);
  const hex = code.toString(16);
  return ESCAPES[character] ?? (code > 0xff ? `\\u${hex}` : `\\x${hex.toUpperCase().padStart(2, '0')}`);
}

/** In whichever quotes the text does not hold. @param {string} text */
function quote(text) {
  if (!NEEDS_ESCAPE.test(text)) return `'${text}'`;
  const mark = ["'", '"', '`'].find((mark) => !text.includes(mark) && !(mark === '`' && text.includes('${'))) ?? "'";
  return mark + text.replace(ALL_ESCAPED, (found) => (found === "'" && mark !== "'" ? found : escape(found))) + mark;
}

/** The codes that start and end each style. */
const COLORS = {
  reset: [0, 0],
  bold: [1, 22],
  dim: [2, 22],
  italic: [3, 23],
  underline: [4, 24],
  inverse: [7, 27],
  hidden: [8, 28],
  strikethrough: [9, 29],
  gray: [90, 39],
  grey: [90, 39],
};
['black', 'red', 'green', 'yellow', 'blue', 'magenta', 'cyan', 'white'].forEach((name, index) => {
  COLORS[name] = [30 + index, 39];
  COLORS[`${name}Bright`] = [90 + index, 39];
  COLORS[`bg${name[0].toUpperCase()}${name.slice(1)}`] = [40 + index, 49];
});

const STYLES = {
  special: 'cyan',
  number: 'yellow',
  bigint: 'yellow',
  boolean: 'yellow',
  undefined: 'grey',
  null: 'bold',
  string: 'green',
  symbol: 'green',
  date: 'magenta',
  regexp: 'red',
  module: 'underline',
};

/** @param {string} text @param {string} style */
function paint(text, style) {
  const codes = COLORS[STYLES[style]];
  return codes ? `\x1b[${codes[0]}m${text}\x1b[${codes[1]}m` : text;
}

/** @param {string} text */
const stripControls = (text) => text.replace(/\x1b\[[\d;?]*[A-Za-z]/g, '');

const WIDE =
  /[\u1100-\u115f\u2e80-\u303e\u3041-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6]/;
const WIDE_ASTRAL = /[\p{Emoji_Presentation}\u{20000}-\u{3fffd}]/u;
const INVISIBLE = /[\p{Mn}\p{Me}\p{Cf}\p{Cc}]/u;

/** The columns that a terminal gives the text. @param {string} text */
function width(text) {
  if (!/[^ -~]/.test(text)) return text.length;
  let columns = 0;
  for (const character of stripControls(text).normalize()) {
    columns += WIDE.test(character) || WIDE_ASTRAL.test(character) ? 2 : INVISIBLE.test(character) ? 0 : 1;
  }
  return columns;
}

module.exports = { COLORS, STYLES, paint, quote, stripControls, width };
