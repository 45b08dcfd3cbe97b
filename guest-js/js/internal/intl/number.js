// `Intl.NumberFormat`. It works on decimal digits, so it rounds what the number prints as.
// The names and patterns are data from the Unicode CLDR, © Unicode, Inc., under the Unicode License.

const { joinParts, localeOf, requireEnglish, symbolIn } = require('internal/intl/locales');

/** The symbol, the narrow symbol and the name. */
const CURRENCIES = {
  USD: ['$', '$', 'US dollar'],
  EUR: ['€', '€', 'euro'],
  GBP: ['£', '£', 'British pound'],
  JPY: ['¥', '¥', 'Japanese yen'],
  INR: ['₹', '₹', 'Indian rupee'],
  CAD: ['CA$', '$', 'Canadian dollar'],
  AUD: ['A$', '$', 'Australian dollar'],
  NZD: ['NZ$', '$'],
  HKD: ['HK$', '$'],
  MXN: ['MX$', '$'],
  BRL: ['R$', 'R$'],
  CNY: ['CN¥', '¥'],
  KRW: ['₩', '₩'],
  ILS: ['₪', '₪'],
  VND: ['₫', '₫'],
  TWD: ['NT$', '$'],
  PHP: ['₱', '₱'],
  CHF: ['CHF', 'CHF', 'Swiss franc'],
  DKK: ['DKK', 'kr'],
  NOK: ['NOK', 'kr'],
  SEK: ['SEK', 'kr'],
  NGN: ['NGN', '₦'],
  PLN: ['PLN', 'zł'],
  RUB: ['RUB', '₽'],
  SGD: ['SGD', '$'],
  THB: ['THB', '฿'],
  TRY: ['TRY', '₺'],
  UAH: ['UAH', '₴'],
  ZAR: ['ZAR', 'R'],
};
const MINOR_DIGITS = {
  JPY: 0,
  KRW: 0,
  VND: 0,
  CLP: 0,
  ISK: 0,
  UGX: 0,
  XAF: 0,
  XOF: 0,
  BHD: 3,
  JOD: 3,
  KWD: 3,
  OMR: 3,
  TND: 3,
};
const MAGNITUDES = { short: ['', 'K', 'M', 'B', 'T'], long: ['', ' thousand', ' million', ' billion', ' trillion'] };
/** The short form, the narrow form, and the short plural where it differs. */
const UNITS = {
  bit: [' bit', 'bit'],
  kilobit: [' kb', 'kb'],
  megabit: [' Mb', 'Mb'],
  gigabit: [' Gb', 'Gb'],
  byte: [' byte', 'B'],
  kilobyte: [' kB', 'kB'],
  megabyte: [' MB', 'MB'],
  gigabyte: [' GB', 'GB'],
  terabyte: [' TB', 'TB'],
  petabyte: [' PB', 'PB'],
  nanosecond: [' ns', 'ns'],
  microsecond: [' μs', 'μs'],
  millisecond: [' ms', 'ms'],
  second: [' sec', 's'],
  minute: [' min', 'm'],
  hour: [' hr', 'h'],
  day: [' day', 'd', ' days'],
  week: [' wk', 'w', ' wks'],
  month: [' mth', 'm', ' mths'],
  year: [' yr', 'y', ' yrs'],
  percent: ['%', '%'],
  millimeter: [' mm', 'mm'],
  centimeter: [' cm', 'cm'],
  meter: [' m', 'm'],
  kilometer: [' km', 'km'],
  inch: [' in', '″'],
  foot: [' ft', '′'],
  yard: [' yd', 'yd'],
  mile: [' mi', 'mi'],
  gram: [' g', 'g'],
  kilogram: [' kg', 'kg'],
  pound: [' lb', '#'],
  ounce: [' oz', 'oz'],
  milliliter: [' mL', 'mL'],
  gallon: [' gal', 'gal'],
  degree: [' deg', '°'],
  liter: [' L', 'L'],
  celsius: ['°C', '°C'],
  fahrenheit: ['°F', '°'],
  'kilometer-per-hour': [' km/h', 'km/h'],
  'mile-per-hour': [' mph', 'mph'],
};
const RATES = { __proto__: null, second: 's', minute: 'min', hour: 'h', day: 'd' };

/** @returns {string[] | undefined} an entry of `UNITS`, or one made for a rate such as `byte-per-second` */
function formsOf(unit) {
  if (Object.hasOwn(UNITS, unit)) return UNITS[unit];
  const [, amount, time] = /^(\w+)-per-(\w+)$/.exec(unit) ?? [];
  return time in RATES ? formsOf(amount)?.map((form) => `${form}/${RATES[time]}`) : undefined;
}

/** A magnitude as `0.digits` times ten to the `point`. Zero has no digits. */
function toDecimal(magnitude) {
  const [mantissa, exponent = 0] = `${magnitude}`.split('e');
  const [whole, fraction = ''] = mantissa.split('.');
  const digits = (whole + fraction).replace(/^0+/, '');
  return { digits: digits.replace(/0+$/, ''), point: digits ? digits.length - fraction.length + Number(exponent) : 1 };
}

function roundsUp(mode, dropped, isOdd, isNegative) {
  if (mode.startsWith('half') && dropped !== '5') return dropped > '5';
  const direction = mode.replace('half', '').toLowerCase();
  return { expand: true, trunc: false, ceil: !isNegative, floor: isNegative, even: isOdd }[direction];
}

/** Keeps `count` digits, which may be none or fewer. */
function round({ digits, point }, count, mode, isNegative) {
  if (count >= digits.length || digits === '') return { digits, point };
  const kept = digits.slice(0, Math.max(count, 0));
  if (!roundsUp(mode, count < 0 ? '0' : digits.slice(count), kept.at(-1) % 2 === 1, isNegative)) {
    return { digits: kept.replace(/0+$/, ''), point: kept ? point : 1 };
  }
  const raised = `${BigInt(kept) + 1n}`;
  return { digits: raised.replace(/0+$/, ''), point: point - count + raised.length };
}

function resolve(locale, options) {
  const { style = 'decimal', notation = 'standard', minimumFractionDigits: min, maximumFractionDigits: max } = options;
  const currency = options.currency?.toUpperCase();
  if (style === 'currency' && !currency) throw new TypeError('Currency code is required with currency style.');
  if (style === 'currency' && !/^[A-Z]{3}$/.test(currency))
    throw new RangeError(`Invalid currency code : ${options.currency}`);
  if (style === 'unit' && !formsOf(options.unit))
    throw new RangeError(`The unit ${options.unit} is not one of: ${Object.keys(UNITS).join(', ')}`);
  if (min > max || min < 0 || max > 100) throw new RangeError('maximumFractionDigits value is out of range.');
  if (notation === 'compact' || style === 'unit') requireEnglish(locale, 'Compact numbers and units');
  const usualMin = style === 'currency' && notation !== 'compact' ? (MINOR_DIGITS[currency] ?? 2) : 0;
  const usualMax = style === 'currency' ? (MINOR_DIGITS[currency] ?? 2) : style === 'percent' ? 0 : 3;
  const isSignificant = (options.minimumSignificantDigits ?? options.maximumSignificantDigits) !== undefined;
  return {
    ...options,
    locale: locale.name,
    numberingSystem: 'latn',
    style,
    notation,
    currency,
    minimumFractionDigits: min ?? Math.min(usualMin, max ?? usualMin),
    maximumFractionDigits: max ?? Math.max(usualMax, min ?? 0),
    isSignificant,
    isCompactRounding: notation === 'compact' && !isSignificant && (min ?? max) === undefined,
  };
}

function roundFor(options, decimal, isNegative) {
  let count = decimal.point + options.maximumFractionDigits;
  if (options.isSignificant) count = options.maximumSignificantDigits ?? 21;
  if (options.isCompactRounding) count = Math.max(2, decimal.point);
  return round(decimal, count, options.roundingMode ?? 'halfExpand', isNegative);
}

/** The power of ten that the notation takes out. */
function scaleOf({ notation }, { digits, point }) {
  if (notation === 'standard' || digits === '') return 0;
  const thousands = Math.floor((point - 1) / 3) * 3;
  return notation === 'scientific'
    ? point - 1
    : notation === 'engineering'
      ? thousands
      : Math.min(12, Math.max(0, thousands));
}

function digitParts(locale, options, { digits, point }) {
  const whole = (point > 0 ? digits.slice(0, point).padEnd(point, '0') : '').padStart(
    options.minimumIntegerDigits ?? 1,
    '0',
  );
  const least = options.isSignificant ? (options.minimumSignificantDigits ?? 1) - point : options.minimumFractionDigits;
  let fraction = ('0'.repeat(Math.max(0, -point)) + digits.slice(Math.max(0, point))).padEnd(least, '0');
  if (options.trailingZeroDisplay === 'stripIfInteger' && Number(fraction) === 0) fraction = '';
  const isGrouped =
    options.useGrouping !== false && whole.length >= (options.notation === 'compact' ? 5 : (locale.minGrouped ?? 4));
  const groups = isGrouped ? whole.split(locale.isLakhs ? /\B(?=(?:\d\d)*\d{3}$)/ : /\B(?=(?:\d{3})+$)/) : [whole];
  const parts = groups
    .flatMap((value) => [
      { type: 'group', value: locale.digits[1] },
      { type: 'integer', value },
    ])
    .slice(1);
  return fraction
    ? [...parts, { type: 'decimal', value: locale.digits[0] }, { type: 'fraction', value: fraction }]
    : parts;
}

function magnitudeParts(locale, options, value, isNegative, digits) {
  if (typeof value === 'number' && !Number.isFinite(value)) {
    return [Number.isNaN(value) ? { type: 'nan', value: 'NaN' } : { type: 'infinity', value: '∞' }];
  }
  const exact = toDecimal(digits ?? (isNegative ? -value : value));
  if (options.style === 'percent' && exact.digits) exact.point += 2;
  const scaled = (scale) => roundFor(options, { ...exact, point: exact.point - scale }, isNegative);
  // Rounding may carry into the next magnitude: 999,999 is 1M.
  const first = scaleOf(options, exact);
  const scale = scaleOf(options, { ...scaled(first), point: scaled(first).point + first });
  const parts = digitParts(locale, options, scaled(scale));
  if (options.notation === 'standard') return parts;
  if (options.notation !== 'compact')
    return [...parts, { type: 'exponentSeparator', value: 'E' }, { type: 'exponentInteger', value: `${scale}` }];
  return scale
    ? [...parts, { type: 'compact', value: MAGNITUDES[options.compactDisplay ?? 'short'][scale / 3] }]
    : parts;
}

function withCurrency(locale, { currency, currencyDisplay }, parts) {
  const [usual = currency, narrow = usual, name] = CURRENCIES[currency] ?? [];
  if (currencyDisplay === 'name') {
    requireEnglish(locale, 'Names of currencies');
    if (!name) throw new RangeError(`The name of the currency ${currency} is not available in this sandbox`);
    const plural = joinParts(parts) === '1' || currency === 'JPY' ? '' : 's';
    return [...parts, { type: 'literal', value: ' ' }, { type: 'currency', value: name + plural }];
  }
  const value = { code: currency, narrowSymbol: narrow }[currencyDisplay] ?? symbolIn(locale, currency) ?? usual;
  const pattern = /\p{L}$/u.test(value) ? locale.money.replace('¤#', '¤\u00a0#') : locale.money;
  return [...pattern.replace('-', '')].flatMap((mark) =>
    mark === '#' ? parts : mark === '¤' ? { type: 'currency', value } : { type: 'literal', value: mark },
  );
}

function unitText({ unit, unitDisplay }, isOne) {
  const [short, narrow, plural = short] = formsOf(unit);
  if (unitDisplay !== 'long') return unitDisplay === 'narrow' ? narrow : isOne ? short : plural;
  const name = unit
    .replace(/^(celsius|fahrenheit)$/, (scale) => `degree ${scale[0].toUpperCase()}${scale.slice(1)}`)
    .replaceAll('-', ' ');
  return ` ${isOne || unit === 'percent' ? name : name.replace(/^\w+/, (word) => ({ foot: 'feet', inch: 'inches' })[word] ?? `${word}s`)}`;
}

function toParts(locale, options, given) {
  const value = typeof given === 'bigint' ? given : Number(given);
  const isNegative = value < 0 || Object.is(value, -0);
  // A string keeps the digits that a number would lose.
  const digits = typeof given === 'string' ? /^[-+]?(\d+(?:\.\d*)?)$/.exec(given.trim())?.[1] : undefined;
  let parts = magnitudeParts(locale, options, value, isNegative, digits);
  const isZero = !/[1-9∞]/.test(joinParts(parts));
  if (options.style === 'currency') parts = withCurrency(locale, options, parts);
  if (options.style === 'percent') parts.push({ type: 'percentSign', value: locale.percent.slice(1) });
  if (options.style === 'unit') parts.push({ type: 'unit', value: unitText(options, joinParts(parts) === '1') });
  const isSigned =
    { always: true, never: false, exceptZero: !isZero, negative: isNegative && !isZero }[options.signDisplay] ??
    isNegative;
  if (!isSigned) return parts;
  if (isNegative && options.currencySign === 'accounting')
    return [{ type: 'literal', value: '(' }, ...parts, { type: 'literal', value: ')' }];
  const sign = isNegative ? { type: 'minusSign', value: locale.minus ?? '-' } : { type: 'plusSign', value: '+' };
  return parts.toSpliced(options.style === 'currency' ? Math.max(0, locale.money.indexOf('-')) : 0, 0, sign);
}

class NumberFormat {
  #locale;
  #options;

  constructor(locales, options = {}) {
    this.#locale = localeOf(locales);
    this.#options = resolve(this.#locale, options);
  }

  get format() {
    return (value) => joinParts(this.formatToParts(value));
  }

  formatToParts(value) {
    return toParts(this.#locale, this.#options, value);
  }

  resolvedOptions() {
    const { isSignificant, isCompactRounding, ...options } = this.#options;
    return options;
  }
}

function toLocaleString(number, locales, options) {
  const value = number.valueOf();
  const isCommonest =
    options === undefined && (locales ?? 'en-US') === 'en-US' && Number.isSafeInteger(value) && value !== 0;
  return isCommonest ? `${value}`.replace(/\B(?=(\d{3})+$)/g, ',') : new NumberFormat(locales, options).format(value);
}

module.exports = { NumberFormat, toLocaleString };
