// The locales that there is data for. Any other is an error, since en-US in its place would be a wrong answer.

/** `digits` is the decimal mark and the group mark. `money` and `percent` place the number `#` and the sign `¤`. */
const BASE = { digits: '.,', money: '¤#', percent: '#%', date: 'dd/MM/y', hour12: false, symbols: {} };
const EUROPE = { ...BASE, digits: ',.', money: '#\u00a0¤', percent: '#\u00a0%' };

const LOCALES = {
  __proto__: null,
  'en-US': { ...BASE, date: 'M/d/y', hour12: true },
  'en-GB': { ...BASE, symbols: { USD: 'US$', JPY: 'JP¥' } },
  'en-CA': {
    ...BASE,
    date: 'y-MM-dd',
    hour12: true,
    periods: ['a.m.', 'p.m.'],
    symbols: { USD: 'US$', CAD: '$', JPY: 'JP¥' },
  },
  'en-IN': { ...BASE, date: 'd/M/y', hour12: true, periods: ['am', 'pm'], isLakhs: true, symbols: { JPY: 'JP¥' } },
  'de-DE': { ...EUROPE, date: 'd.M.y' },
  'es-ES': { ...EUROPE, date: 'd/M/y', minGrouped: 5, symbols: { USD: 'US$', GBP: 'GBP', JPY: 'JPY' } },
  'fr-FR': { ...EUROPE, digits: ',\u202f', joiner: ' ', symbols: { USD: '$US', GBP: '£GB', JPY: 'JPY' } },
  'ja-JP': { ...BASE, date: 'y/M/d', joiner: ' ', symbols: { JPY: '￥' } },
  'pt-BR': { ...BASE, digits: ',.', money: '¤\u00a0#', symbols: { USD: 'US$', JPY: 'JP¥' } },
  'sv-SE': {
    ...EUROPE,
    digits: ',\u00a0',
    minus: '−',
    date: 'y-MM-dd',
    joiner: ' ',
    symbols: { SEK: 'kr', USD: 'US$' },
  },
  'zh-CN': { ...BASE, date: 'y/M/d', joiner: ' ', symbols: { CNY: '¥', USD: 'US$', JPY: 'JP¥' } },
};

/** @param {string | string[]} [locales] */
const firstOf = (locales) =>
  `${(Array.isArray(locales) ? locales[0] : locales) ?? 'en-US'}`.replace(/^default$/, 'en-US');

/** @param {string | string[]} [locales] */
function localeOf(locales) {
  const wanted = firstOf(locales);
  const name = Object.keys(LOCALES).find((known) => `${known}-`.toLowerCase().startsWith(`${wanted}-`.toLowerCase()));
  if (name) return { name, isEnglish: name.startsWith('en'), ...LOCALES[name] };
  throw new RangeError(
    `The locale ${wanted} is not available in this sandbox; these are: ${Object.keys(LOCALES).join(', ')}`,
  );
}

/** For formats that have words in them. */
function requireEnglish({ name, isEnglish }, what) {
  if (!isEnglish) throw new RangeError(`${what} in ${name} are not available in this sandbox; use en-US or en-GB`);
}

const joinParts = (parts) => parts.map((part) => part.value).join('');

module.exports = { firstOf, joinParts, localeOf, requireEnglish };
