// `Intl.DateTimeFormat`. Options become a pattern such as `M/d/y, h:mm a`, which is then filled in.
// The names and patterns are data from the Unicode CLDR, © Unicode, Inc., under the Unicode License.

const { joinParts, localeOf, requireEnglish, withExtension } = require('internal/intl/locales');
const { localZone, zoneAt, zoneName } = require('internal/intl/zones');

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const DATE_FIELDS = ['weekday', 'year', 'month', 'day'];
const TIME_FIELDS = ['hour', 'minute', 'second', 'fractionalSecondDigits'];
const WIDTHS = { numeric: 1, '2-digit': 2, short: 3, long: 4, narrow: 5 };
const ERAS = { short: ['BC', 'AD'], long: ['Before Christ', 'Anno Domini'], narrow: ['B', 'A'] };
const TYPES = {
  G: 'era',
  y: 'year',
  M: 'month',
  d: 'day',
  E: 'weekday',
  h: 'hour',
  H: 'hour',
  k: 'hour',
  m: 'minute',
  s: 'second',
  S: 'fractionalSecond',
  a: 'dayPeriod',
  z: 'timeZoneName',
};

const numeric = (...fields) => Object.fromEntries(fields.map((field) => [field, 'numeric']));
const isMonthFirst = ({ name }) => name === 'en-US' || name === 'en-CA';

const languageOf = ({ name }) => require('internal/intl/languages').LANGUAGES[name.slice(0, 2)];

function styleFields(locale, { dateStyle, timeStyle }) {
  const date = { full: { weekday: 'long', month: 'long' }, long: { month: 'long' }, medium: { month: 'short' } }[
    dateStyle
  ];
  const time = { full: { timeZoneName: 'long' }, long: { timeZoneName: 'short' }, short: { second: undefined } }[
    timeStyle
  ];
  return {
    ...(dateStyle && numeric('year', 'month', 'day')),
    ...date,
    ...(timeStyle && numeric('hour', 'minute', 'second')),
    ...time,
  };
}

/** `wanted` says which fields `toLocaleString` and its kin add when none is asked for. */
function withDefaults(options, wanted) {
  const has = (fields) => fields.some((field) => options[field] !== undefined);
  const [date, time] = [numeric('year', 'month', 'day'), numeric('hour', 'minute', 'second')];
  if (wanted === 'date') return has(DATE_FIELDS) ? options : { ...options, ...date };
  if (wanted === 'time') return has(TIME_FIELDS) ? options : { ...options, ...time };
  return has(DATE_FIELDS) || has(TIME_FIELDS) ? options : { ...options, ...date, ...(wanted === 'all' && time) };
}

function foreignPattern(locale, y, M, d, E) {
  const shape = y.slice(0, 1) + M + d.slice(0, 1) + E;
  const pattern = languageOf(locale).patterns.split('|')[require('internal/intl/languages').SHAPES.indexOf(shape)];
  if (!pattern) requireEnglish(locale, 'These names of days and months');
  return pattern.replace(/\b[yd]\b/g, (mark) => (mark === 'y' ? y : d));
}

function datePattern(locale, { weekday, year, month, day, dateStyle }) {
  const [usual, short = usual, medium] = locale.dates.split(' ');
  if (dateStyle === 'short' || (dateStyle === 'medium' && medium)) return dateStyle === 'short' ? short : medium;
  const [E, y, M, d] = Object.entries({ E: weekday, y: year, M: month, d: day }).map(([mark, style]) =>
    mark.repeat(WIDTHS[style] ?? 0),
  );
  const join = (separator, ...pieces) => pieces.filter(Boolean).join(separator);
  if (!locale.isEnglish && (E || M.length > 2)) return foreignPattern(locale, y, M, d, E);
  if (M.length > 2 && isMonthFirst(locale)) return join(', ', E, d ? join(', ', `${M} ${d}`, y) : join(' ', M, y));
  if (M.length > 2) {
    if (locale.isLakhs && E.length === 3 && y) return join(', ', E, join(' ', d, M), y);
    const isOpen = locale.name === 'en-AU' ? E.length === 4 && !dateStyle : !y && !locale.isLakhs;
    return join(isOpen ? ' ' : ', ', E, join(' ', d, M, y));
  }
  if (!M) return isMonthFirst(locale) ? join(' ', d, E, y) : join(' ', E, d, y);
  if (locale.name === 'de-DE' && y && M === 'M' && !d) return `M/${y}`;
  if (locale.monthDay && y + M + d === 'MMdd') return locale.monthDay;
  const field = (marks) =>
    ({ y, M, d })[marks[0]].padEnd({ y, M, d }[marks[0]] && (y || d) ? marks.length : 0, marks[0]);
  return join(', ', E, join(/\W/.exec(usual)[0], ...usual.split(/\W/).map(field)));
}

function timePattern(locale, options) {
  const { hour, minute, second, fractionalSecondDigits = 0, hour12, hourCycle, timeStyle, timeZoneName } = options;
  const is12 = hour12 ?? (hourCycle ? hourCycle < 'h2' : locale.hour12);
  const mark = is12 ? 'h' : hourCycle === 'h24' || (hour12 === false && locale.hour12) ? 'k' : 'H';
  // ICU keeps a numeric hour short only where it has a pattern with the very widths that were asked for.
  const isExact =
    !options.weekday && (minute === '2-digit' || (locale.name === 'en-GB' && /^(short|long)$/.test(timeZoneName)));
  const isShort = /^(es|ja)/.test(locale.name) || (isExact && !timeStyle && !locale.hour12);
  const isPadded = hour === '2-digit' || (!is12 && !isShort);
  const fields = [
    hour && mark.repeat(isPadded ? 2 : 1),
    minute && (hour || second ? 'mm' : 'm'),
    second && (minute ? 'ss' : 's'),
  ];
  const fraction = fractionalSecondDigits ? locale.digits[0] + 'S'.repeat(fractionalSecondDigits) : '';
  if (locale.name === 'de-DE' && hour && !minute && !is12) return `HH' Uhr'`;
  return fields.filter(Boolean).join(':') + fraction + (hour && is12 ? ' a' : '');
}

function patternOf(locale, options) {
  const era = options.era ? ` ${'G'.repeat(WIDTHS[options.era])}` : '';
  const [date, time] = [(datePattern(locale, options) + era).trimStart(), timePattern(locale, options)];
  const atTime = locale.isEnglish
    ? ' at '
    : locale.name === 'es-ES' && options.dateStyle === 'full'
      ? ', '
      : languageOf(locale).at;
  const joiner =
    options.month === 'long'
      ? `'${atTime}'`
      : /^E+$/.test(date) && !options.timeZoneName && locale.name !== 'de-DE' && (options.minute || locale.hour12)
        ? ' '
        : locale.name === 'fr-FR' && options.month === 'short'
          ? ', '
          : (locale.joiner ?? ', ');
  const zone = options.timeZoneName ? `${time ? ' ' : joiner}z` : '';
  return (date && time ? date + joiner + time : date || time) + zone;
}

const pad = (number, width) => `${number}`.padStart(width, '0');

function fieldText(marks, local, locale, isAlone) {
  const [width, year] = [marks.length, local.getUTCFullYear()];
  const name = (english, index) =>
    locale.isEnglish ? english[index].slice(0, { 3: 3, 5: 1 }[width]) : languageOf(locale)[marks].split('|')[index];
  switch (marks[0]) {
    case 'G':
      return ERAS[{ 3: 'short', 4: 'long', 5: 'narrow' }[width]][Number(year > 0)];
    case 'y':
      return width === 2 ? pad((year > 0 ? year : 1 - year) % 100, 2) : `${year > 0 ? year : 1 - year}`;
    case 'M':
      if (width === 3 && local.getUTCMonth() === 8 && locale.isEnglish && !isMonthFirst(locale)) return 'Sept';
      if (width === 3 && locale.name === 'en-AU' && !isAlone && /^Ju/.test(MONTHS[local.getUTCMonth()]))
        return MONTHS[local.getUTCMonth()];
      return width > 2 ? name(MONTHS, local.getUTCMonth()) : pad(local.getUTCMonth() + 1, width);
    case 'd':
      return pad(local.getUTCDate(), width);
    case 'E':
      return name(WEEKDAYS, local.getUTCDay());
    case 'h':
      return pad(local.getUTCHours() % 12 || 12, width);
    case 'H':
      return pad(local.getUTCHours(), width);
    case 'k':
      return pad(local.getUTCHours() || 24, width);
    case 'm':
      return pad(local.getUTCMinutes(), width);
    case 's':
      return pad(local.getUTCSeconds(), width);
    case 'S':
      return pad(local.getUTCMilliseconds(), 3).slice(0, width);
    default:
      return (locale.periods ?? ['AM', 'PM'])[Number(local.getUTCHours() >= 12)];
  }
}

function checkOptions(locale, options) {
  const style = ['dateStyle', 'timeStyle'].find((name) => options[name] !== undefined);
  for (const field of ['era', ...DATE_FIELDS, 'hour', 'minute', 'second'].filter(
    (name) => options[name] !== undefined,
  )) {
    if (!Object.hasOwn(WIDTHS, options[field]))
      throw new RangeError(`Value ${options[field]} out of range for Intl.DateTimeFormat options property ${field}`);
    if (style) throw new TypeError(`Can't set option ${field} when ${style} is used`);
  }
  if (options.era && !(options.era in ERAS && locale.name === 'en-US'))
    throw new RangeError('Only short, long and narrow eras in en-US are available in this sandbox');
  if (options.dayPeriod || /Generic$/.test(options.timeZoneName))
    throw new RangeError('Day periods and generic names of time zones are not available in this sandbox');
  if (options.timeZoneName === 'long' || options.timeStyle === 'full') requireEnglish(locale, 'Names of time zones');
}

/** What both ends share is written once, unless they are in different years, or all in numbers, or times on two days. */
function joinRange(from, to, { hour, weekday, month }, differs) {
  const isChanged = (part, index) => part.value !== to[index].value;
  if (!from.some(isChanged)) return joinParts(from);
  let types;
  if (hour && differs.length === 0) {
    const spansNoon = from.some((part, index) => part.type === 'dayPeriod' && isChanged(part, index));
    types = ['hour', 'minute', spansNoon && 'dayPeriod'];
  } else if (!hour && WIDTHS[month] > 2 && !differs.includes('year')) {
    types = ['weekday', 'day', (weekday || differs.includes('month')) && 'month'];
  }
  const isRepeated = (part) => types?.includes(part.type) ?? true;
  const [start, end] = [from.findIndex(isRepeated), from.findLastIndex(isRepeated) + 1];
  return `${joinParts(from.slice(0, end))}\u2009–\u2009${joinParts(to.slice(start))}`;
}

class DateTimeFormat {
  #locale;
  #options;
  #pattern;

  constructor(locales, given = undefined, wanted = undefined) {
    const options = withExtension(locales, given);
    this.#locale = localeOf(locales);
    if (!this.#locale.dates) requireEnglish(this.#locale, 'Dates');
    checkOptions(this.#locale, options);
    const fields =
      options.dateStyle || options.timeStyle
        ? { ...options, ...styleFields(this.#locale, options) }
        : withDefaults(options, wanted);
    this.#options = { ...fields, timeZone: zoneAt(options.timeZone ?? localZone(), 0)[3] };
    this.#pattern = patternOf(this.#locale, this.#options).match(/([a-z])\1*|'[^']*'|[^a-z']+/gi);
  }

  get format() {
    return (date) => joinParts(this.formatToParts(date));
  }

  formatToParts(date = Date.now()) {
    const time = new Date(Number(date)).getTime();
    if (Number.isNaN(time)) throw new RangeError('Invalid time value');
    const zone = zoneAt(this.#options.timeZone, time);
    const local = new Date(time + zone[0] * 1000);
    return this.#pattern.map((marks) => {
      const type = TYPES[marks[0]] ?? 'literal';
      if (type === 'literal') return { type, value: marks.replaceAll("'", '') };
      return {
        type,
        value:
          marks === 'z'
            ? zoneName(this.#locale, this.#options.timeZoneName, zone)
            : fieldText(marks, local, this.#locale, this.#pattern.length === 1),
      };
    });
  }

  formatRange(start, end) {
    const [locale, options] = [this.#locale, this.#options];
    if (
      locale.name !== 'en-US' ||
      options.timeZoneName ||
      options.second ||
      (options.hour && !this.#pattern.includes('a'))
    )
      throw new RangeError('Only ranges of dates and of 12-hour times in en-US are available in this sandbox');
    const days = new DateTimeFormat('en-US', { timeZone: options.timeZone });
    const [first, last] = [start, end].map((date) => days.format(date).split('/'));
    const differs = ['month', 'day', 'year'].filter((_, index) => first[index] !== last[index]);
    if (this.format(start) === this.format(end) && (differs.length === 0 || !options.hour) && !differs.includes('year'))
      return this.format(start);
    // A range pads nothing, and names every field that it takes to tell its ends apart.
    const fields = ['month', 'day', 'hour'].filter((field) => options[field] === '2-digit');
    if (options.hour && !options.day && differs.length > 0) fields.push('year', 'month', 'day');
    else if (options.day && !options.year && differs.includes('year')) fields.push('year');
    const short = options.dateStyle === 'short' && { year: '2-digit' };
    const styleless = { dateStyle: undefined, timeStyle: undefined, ...short };
    const wider = new DateTimeFormat('en-US', { ...options, ...styleless, ...numeric(...fields) });
    const text = joinRange(wider.formatToParts(start), wider.formatToParts(end), options, differs);
    return (differs.length === 0 ? text.replace(' at ', ', ') : text).replace(/ (?=[AP]M)/g, '\u202f');
  }

  resolvedOptions() {
    return {
      locale: this.#locale.name,
      calendar: 'gregory',
      numberingSystem: 'latn',
      timeZone: this.#options.timeZone,
      ...this.#options,
    };
  }
}

/** @param {Date} date @param {'all' | 'date' | 'time'} wanted */
function toLocaleString(date, locales, options, wanted) {
  return Number.isNaN(date.getTime()) ? 'Invalid Date' : new DateTimeFormat(locales, options, wanted).format(date);
}

module.exports = { DateTimeFormat, toLocaleString };
