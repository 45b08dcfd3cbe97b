// The locales that there is data for. Any other is an error, since en-US in its place would be a wrong answer.
// The names and patterns are data from the Unicode CLDR, © Unicode, Inc., under the Unicode License.

/**
 * `digits` is the decimal mark and the group mark. `money` and `percent` place the number `#` and the sign `¤`, and
 * `money` the minus too if that is not first. `dates` is the usual pattern, then the short and medium styles if they
 * differ, and `monthDay` is for those two alone, padded. `symbols` lists where currencies differ from en-US; a bare
 * code stands for itself.
 */
const BASE = { digits: '.,', money: '¤#', percent: '#%', hour12: false, symbols: '' };
const EUROPE = { ...BASE, digits: ',.', money: '#\u00a0¤', percent: '#\u00a0%' };
const ABROAD = 'USD:US$ JPY:JP¥';
const RARELY_KNOWN = 'AUD:AU$ PHP THB:฿';
const CODES = 'GBP JPY INR CAD AUD NZD HKD MXN CNY KRW ILS TWD PHP';
const AM_PM = { hour12: true, periods: ['am', 'pm'] };

const LOCALES = {
  __proto__: null,
  'en-US': { ...BASE, dates: 'M/d/y M/d/yy', hour12: true },
  'en-GB': { ...BASE, dates: 'dd/MM/y', periods: AM_PM.periods, symbols: ABROAD },
  'en-AU': { ...BASE, ...AM_PM, dates: 'dd/MM/y d/M/yy', symbols: `${CODES} USD EUR BRL VND AUD:$` },
  'en-CA': { ...BASE, dates: 'y-MM-dd', hour12: true, periods: ['a.m.', 'p.m.'], symbols: `${ABROAD} CAD:$` },
  'en-IN': { ...BASE, ...AM_PM, dates: 'd/M/y dd/MM/yy', isLakhs: true, symbols: 'JPY:JP¥' },
  'de-DE': { ...EUROPE, dates: 'd.M.y dd.MM.yy dd.MM.y', monthDay: 'dd.MM.', symbols: RARELY_KNOWN },
  'es-ES': { ...EUROPE, dates: 'd/M/y d/M/yy', monthDay: 'd/M', minGrouped: 5, symbols: `${CODES} BRL USD:US$ THB:฿` },
  'es-MX': { ...BASE, symbols: `${CODES} USD EUR BRL VND MXN:$` },
  'fr-FR': {
    ...EUROPE,
    digits: ',\u202f',
    dates: 'dd/MM/y',
    joiner: ' ',
    symbols: 'USD:$US GBP:£GB CAD:$CA AUD:$AU NZD:$NZ MXN:$MX SGD:$SG JPY HKD CNY TWD PHP',
  },
  'hi-IN': { ...BASE, isLakhs: true, symbols: 'JPY:JP¥ PHP THB:฿' },
  'it-IT': {
    ...EUROPE,
    percent: '#%',
    dates: 'dd/MM/y dd/MM/yy',
    minGrouped: 5,
    symbols: 'USD JPY INR HKD MXN BRL KRW VND TWD THB:฿',
  },
  'ja-JP': { ...BASE, dates: 'y/M/d y/MM/dd y/MM/dd', joiner: ' ', symbols: 'JPY:￥ CNY:元 PHP' },
  'ko-KR': { ...BASE, symbols: `${ABROAD} AUD:AU$ PHP` },
  'nl-NL': {
    ...BASE,
    digits: ',.',
    money: '¤\u00a0-#',
    dates: 'd-M-y dd-MM-y',
    symbols: `${ABROAD} ${RARELY_KNOWN} CAD:C$`,
  },
  'pl-PL': { ...EUROPE, digits: ',\u00a0', percent: '#%', minGrouped: 5, symbols: `${CODES} USD VND PLN:zł` },
  'pt-BR': { ...BASE, digits: ',.', money: '¤\u00a0#', dates: 'dd/MM/y', symbols: `${ABROAD} ${RARELY_KNOWN}` },
  'pt-PT': { ...EUROPE, digits: ',\u00a0', percent: '#%', minGrouped: 5, symbols: `${ABROAD} ${RARELY_KNOWN}` },
  'ru-RU': { ...EUROPE, digits: ',\u00a0', symbols: 'PHP RUB:₽ THB:฿ UAH:₴' },
  'sv-SE': {
    ...EUROPE,
    digits: ',\u00a0',
    minus: '−',
    monthDay: 'dd/MM',
    dates: 'y-MM-dd',
    joiner: ' ',
    symbols: 'USD:US$ BRL:BR$ SEK:kr NOK:Nkr DKK:Dkr GBP JPY INR AUD NZD HKD CNY KRW VND TWD PHP',
  },
  'zh-CN': { ...BASE, dates: 'y/M/d', joiner: ' ', symbols: `${ABROAD} AUD:AU$ CNY:¥ PHP` },
};

/** @param {string} currency @returns {string | undefined} its symbol, if that is not the one in en-US */
function symbolIn({ symbols }, currency) {
  const found = symbols.split(' ').findLast((entry) => entry.startsWith(currency));
  return found?.split(':').at(-1);
}

/** @param {string | string[]} [locales] */
const firstOf = (locales) =>
  `${(Array.isArray(locales) ? locales[0] : locales) ?? 'en-US'}`.replace(/^default$/, 'en-US');

/** `options`, over those that the tag's extension stands for. Another calendar, digits or order is an error. */
function withExtension(locales, options) {
  const tag = firstOf(locales);
  const given = Object.entries(options ?? {}).filter(([, value]) => value !== undefined);
  const all = /-u-/i.test(tag)
    ? { ...require('internal/intl/tags').optionsOf(tag), ...Object.fromEntries(given) }
    : (options ?? {});
  for (const [name, usual] of Object.entries({ calendar: 'gregory', numberingSystem: 'latn', collation: 'default' }))
    if ((all[name] ?? usual) !== usual)
      throw new RangeError(`The ${name} ${all[name]} is not available in this sandbox; use ${usual}`);
  return all;
}

/** @param {string | string[]} [locales] */
function localeOf(locales) {
  const [wanted, extension] = firstOf(locales).split(/-[ux]-/i);
  if (extension) withExtension(locales);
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

module.exports = { firstOf, joinParts, localeOf, requireEnglish, symbolIn, withExtension };
