// The formats of `Intl` that are made of English words, and the segmenter.
// The names and patterns are data from the Unicode CLDR, © Unicode, Inc., under the Unicode License.

const { localeOf, requireEnglish } = require('internal/intl/locales');

function english(locales, what) {
  const locale = localeOf(locales);
  requireEnglish(locale, what);
  return locale;
}

exports.PluralRules = class PluralRules {
  #isOrdinal;

  constructor(locales, { type } = {}) {
    english(locales, 'Plural rules');
    this.#isOrdinal = type === 'ordinal';
  }

  select(number) {
    const count = Math.abs(number);
    if (!this.#isOrdinal) return count === 1 ? 'one' : 'other';
    return (Math.floor(count / 10) % 10 !== 1 && { 1: 'one', 2: 'two', 3: 'few' }[count % 10]) || 'other';
  }
};

exports.ListFormat = class ListFormat {
  #word;
  #comma;
  #hasSerialComma;

  constructor(locales, { type = 'conjunction', style = 'long' } = {}) {
    this.#hasSerialComma = english(locales, 'Lists').name === 'en-US';
    this.#word = type === 'disjunction' ? 'or' : type === 'unit' ? '' : { long: 'and', short: '&', narrow: '' }[style];
    this.#comma = type === 'unit' && style === 'narrow' ? ' ' : ', ';
  }

  format(list) {
    const items = [...list];
    if (items.length < 2 || !this.#word) return items.join(this.#comma);
    const last = items.pop();
    return `${items.join(', ')}${items.length > 1 && this.#hasSerialComma ? ',' : ''} ${this.#word} ${last}`;
  }
};

/** The short form, the narrow form, and the short plural where it differs. */
const TIME_UNITS = {
  second: ['sec.', 's'],
  minute: ['min.', 'm'],
  hour: ['hr.', 'h'],
  day: ['day', 'd', 'days'],
  week: ['wk.', 'w'],
  month: ['mo.', 'mo'],
  quarter: ['qtr.', 'q', 'qtrs.'],
  year: ['yr.', 'y'],
};

exports.RelativeTimeFormat = class RelativeTimeFormat {
  #options;

  constructor(locales, { numeric = 'always', style = 'long' } = {}) {
    english(locales, 'Relative times');
    this.#options = { numeric, style };
  }

  #idiom(value, unit) {
    if (unit === 'day') return ['yesterday', 'today', 'tomorrow'][value + 1];
    if (unit === 'second') return value === 0 && 'now';
    if (unit === 'minute' || unit === 'hour') return value === 0 && `this ${unit}`;
    const word = ['last', 'this', 'next'][value + 1];
    return word && `${word} ${this.#options.style === 'long' ? unit : TIME_UNITS[unit][0]}`;
  }

  format(value, units) {
    const { numeric, style } = this.#options;
    const unit = units.replace(/s$/, '');
    if (!Object.hasOwn(TIME_UNITS, unit)) throw new RangeError(`Invalid unit argument for format() '${units}'`);
    const [short, narrow, plural = short] = TIME_UNITS[unit];
    const count = Math.abs(value).toLocaleString();
    const names = { long: [` ${unit}`, ` ${unit}s`], short: [` ${short}`, ` ${plural}`], narrow: [narrow, narrow] }[
      style
    ];
    const span = count + names[Number(count !== '1')];
    return (
      (numeric === 'auto' && this.#idiom(value, unit)) ||
      (value < 0 || Object.is(value, -0) ? `${span} ago` : `in ${span}`)
    );
  }
};

const SEGMENTS = {
  grapheme:
    /\r\n|\p{RI}{2}|[^][\p{M}\p{Emoji_Modifier}\u{e0020}-\u{e007f}]*(?:\u200d\p{Extended_Pictographic}?[\p{M}\p{Emoji_Modifier}]*)*/gu,
  word: /[\p{L}\p{N}_](?:[\p{L}\p{N}\p{M}_]|(?<=\p{L})['’.](?=\p{L})|(?<=\d)[.,](?=\d))*| +|\r\n|[^]\p{M}*/gu,
  sentence: /[^]+?(?:[!?]+["')]*\s*|\.+["')]*\s+(?![\sa-z])|\n|$)/gu,
};

exports.Segmenter = class Segmenter {
  #granularity;

  constructor(locales, { granularity = 'grapheme' } = {}) {
    this.#granularity = granularity;
  }

  segment(input) {
    const kind = (segment) => this.#granularity === 'word' && { isWordLike: /^[\p{L}\p{N}_]/u.test(segment) };
    return Array.from(input.matchAll(SEGMENTS[this.#granularity]), ({ 0: segment, index }) => ({
      segment,
      index,
      input,
      ...kind(segment),
    }));
  }
};
