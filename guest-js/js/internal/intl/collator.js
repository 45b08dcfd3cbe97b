// Unicode's default order for text: by letters first, then accents, then case.

/** What sorts before the letters, in order. */
const BEFORE_LETTERS = '\t\n\v\f\r _-–—,;:!¡?¿.\'‘’"“”«»()[]{}§¶@*/\\&#%`´^°©®+±÷×<=>|~\0¢$£¥€0123456789';
/** Other symbols, emoji among them, sort at the place of the NUL above. */
const SYMBOL = /[\p{S}\p{P}\p{Z}]/u;
const ACCENTS = '\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304';
const EXPANSIONS = { ß: 'ss\u0334', æ: 'ae\u0334', œ: 'oe\u0334', ø: 'o\u0338', đ: 'd\u0335', ł: 'l\u0335' };
/** Letters that a language sorts after another, as letters of their own. */
const TAILORINGS = {
  sv: { å: 'z1', ä: 'z2', ö: 'z3' },
  fi: { å: 'z1', ä: 'z2', ö: 'z3' },
  da: { æ: 'z1', ø: 'z2', å: 'z3' },
  es: { ñ: 'n1' },
};
const MAX_CACHED = 100_000;

const weight = (index) => String.fromCharCode(1 + index);

function primaryOf(letter) {
  const index = BEFORE_LETTERS.indexOf(letter);
  if (index >= 0) return weight(index);
  if (letter >= 'a' && letter <= 'z') return letter;
  return SYMBOL.test(letter) ? weight(BEFORE_LETTERS.indexOf('\0')) + letter : letter;
}

/** Gives a function from text to a key that plain `<` can compare. */
function keyMaker(language, { numeric, sensitivity = 'variant', caseFirst, ignorePunctuation }) {
  const tailoring = TAILORINGS[language];
  const [lower, upper] = caseFirst === 'upper' ? 'ba' : 'ab';
  return (text) => {
    let [letters, accents, cases] = ['', '', ''];
    let source = ignorePunctuation ? text.replace(/[\p{P}\s]/gu, '') : text;
    if (numeric) source = source.replace(/0*(\d+)/g, (_, digits) => `${digits.length}`.padStart(3, '0') + digits);
    for (const character of source.normalize()) {
      const folded = character.toLowerCase();
      const tailored = tailoring?.[folded];
      if (tailored) letters += `${tailored[0]}\uffff${tailored[1]}`;
      for (const piece of tailored ? '' : folded < '\x80' ? folded : (EXPANSIONS[folded] ?? folded.normalize('NFKD'))) {
        const isAccent = piece >= '\u0300' && piece <= '\u036f';
        if (!isAccent) letters += primaryOf(piece);
        accents += !isAccent ? '\x01' : ACCENTS.includes(piece) ? weight(1 + ACCENTS.indexOf(piece)) : piece;
      }
      cases += folded === character ? lower : upper;
    }
    const levels = { base: '', accent: accents, case: cases, variant: `${accents}\0${cases}` };
    return `${letters}\0${levels[sensitivity]}`;
  };
}

function makeCompare(language, options) {
  const [makeKey, keys] = [keyMaker(language, options), new Map()];
  function remember(text) {
    if (keys.size >= MAX_CACHED) keys.clear();
    const key = makeKey(text);
    keys.set(text, key);
    return key;
  }
  return (first, second) => {
    const a = keys.get(first) ?? remember(`${first}`);
    const b = keys.get(second) ?? remember(`${second}`);
    return a < b ? -1 : a > b ? 1 : 0;
  };
}

const usual = makeCompare('en', {});
const comparers = new Map();

function comparerFor(locales, given) {
  const options = require('internal/intl/locales').withExtension(locales, given);
  const language = require('internal/intl/locales').firstOf(locales).split('-')[0];
  const name = `${language} ${options.numeric} ${options.sensitivity} ${options.caseFirst} ${options.ignorePunctuation}`;
  if (!comparers.has(name)) comparers.set(name, makeCompare(language, options));
  return comparers.get(name);
}

exports.localeCompare = (first, second, locales, options) =>
  (locales === undefined && options === undefined ? usual : comparerFor(locales, options))(first, second);

exports.Collator = class Collator {
  #options;

  constructor(locales, options) {
    this.#options = {
      locale: require('internal/intl/locales').firstOf(locales),
      usage: 'sort',
      sensitivity: 'variant',
      ...options,
    };
    Object.defineProperty(this, 'compare', { value: comparerFor(locales, options) });
  }

  resolvedOptions() {
    return { ...this.#options };
  }
};
