// `Intl.DateTimeFormat`. Options become a pattern such as `M/d/y, h:mm a`, which is then filled in.

const { joinParts, localeOf, requireEnglish } = require('internal/intl/locales');

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
/** Long names of months and weekdays, and the words between weekday, day, month, year and time. */
const OTHER_LANGUAGES = {
  'de-DE': [
    'Januar Februar März April Mai Juni Juli August September Oktober November Dezember',
    'Sonntag Montag Dienstag Mittwoch Donnerstag Freitag Samstag',
    [', ', '. ', ' ', ' um '],
  ],
  'es-ES': [
    'enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre',
    'domingo lunes martes miércoles jueves viernes sábado',
    [', ', ' de ', ' de ', ', '],
  ],
  'fr-FR': [
    'janvier février mars avril mai juin juillet août septembre octobre novembre décembre',
    'dimanche lundi mardi mercredi jeudi vendredi samedi',
    [' ', ' ', ' ', ' à '],
  ],
  'pt-BR': [
    'janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro',
    'domingo segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado',
    [', ', ' de ', ' de ', ' às '],
  ],
};
const DATE_FIELDS = ['weekday', 'year', 'month', 'day'];
const TIME_FIELDS = ['hour', 'minute', 'second', 'fractionalSecondDigits'];
const WIDTHS = { numeric: 1, '2-digit': 2, short: 3, long: 4, narrow: 5 };
const TYPES = {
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
const AMERICAN_ZONES = {
  E: 'Eastern',
  C: 'Central',
  M: 'Mountain',
  P: 'Pacific',
  AK: 'Alaska',
  A: 'Atlantic',
  H: 'Hawaii-Aleutian',
};
const LONG_ZONES = {
  UTC: 'Coordinated Universal Time',
  GMT: 'Greenwich Mean Time',
  BST: 'British Summer Time',
  JST: 'Japan Standard Time',
  CET: 'Central European Standard Time',
  CEST: 'Central European Summer Time',
};

const numeric = (...fields) => Object.fromEntries(fields.map((field) => [field, 'numeric']));
const isMonthFirst = ({ name }) => name === 'en-US' || name === 'en-CA';

function styleFields(locale, { dateStyle, timeStyle }) {
  const short = locale.name === 'en-US' ? { year: '2-digit' } : { month: '2-digit', day: '2-digit' };
  const date = { full: { weekday: 'long', month: 'long' }, long: { month: 'long' }, medium: { month: 'short' }, short }[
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

function datePattern(locale, { weekday, year, month, day }) {
  const [E, y, M, d] = Object.entries({ E: weekday, y: year, M: month, d: day }).map(([mark, style]) =>
    mark.repeat(WIDTHS[style] ?? 0),
  );
  const join = (separator, ...pieces) => pieces.filter(Boolean).join(separator);
  if (
    locale.name in OTHER_LANGUAGES &&
    (M.length === 4 || E.length === 4) &&
    M.length % 4 === 0 &&
    E.length % 4 === 0
  ) {
    const [afterWeekday, afterDay, afterMonth] = OTHER_LANGUAGES[locale.name][2].map((word) => `'${word}'`);
    return join(afterWeekday, E, join(afterMonth, join(afterDay, d, M), y));
  }
  if (E || M.length > 2) requireEnglish(locale, 'These names of days and months');
  if (M.length > 2 && isMonthFirst(locale)) return join(', ', E, d ? join(', ', `${M} ${d}`, y) : join(' ', M, y));
  if (M.length > 2) return join(y || locale.isLakhs ? ', ' : ' ', E, join(' ', d, M, y));
  if (!M) return join(' ', d, E, y);
  const field = (marks) =>
    ({ y, M, d })[marks[0]].padEnd({ y, M, d }[marks[0]] && (y || d) ? marks.length : 0, marks[0]);
  return join(', ', E, join(/\W/.exec(locale.date)[0], ...locale.date.split(/\W/).map(field)));
}

function timePattern(locale, { hour, minute, second, fractionalSecondDigits = 0, hour12, hourCycle }) {
  const is12 = hour12 ?? (hourCycle ? hourCycle < 'h2' : locale.hour12);
  const mark = is12 ? 'h' : hourCycle === 'h24' || (hour12 === false && locale.hour12) ? 'k' : 'H';
  const isPadded = hour === '2-digit' || (!is12 && !/^(es|ja)/.test(locale.name));
  const fields = [
    hour && mark.repeat(isPadded ? 2 : 1),
    minute && (hour || second ? 'mm' : 'm'),
    second && (minute ? 'ss' : 's'),
  ];
  const fraction = fractionalSecondDigits ? locale.digits[0] + 'S'.repeat(fractionalSecondDigits) : '';
  return fields.filter(Boolean).join(':') + fraction + (hour && is12 ? ' a' : '');
}

function patternOf(locale, options) {
  const [date, time] = [datePattern(locale, options), timePattern(locale, options)];
  const joiner =
    options.month === 'long'
      ? `'${OTHER_LANGUAGES[locale.name]?.[2][3] ?? ' at '}'`
      : /^E+$/.test(date)
        ? ' '
        : (locale.joiner ?? ', ');
  const zone = options.timeZoneName ? `${time ? ' ' : joiner}z` : '';
  return (date && time ? date + joiner + time : date || time) + zone;
}

function zoneAt(zone, time) {
  const found = zone === 'UTC' ? [0, 'UTC', false, 'UTC'] : native('standards').zoneAt(zone, time);
  if (!found) throw new RangeError(`Invalid time zone specified: ${zone}`);
  return found;
}

const pad = (number, width) => `${number}`.padStart(width, '0');

function zoneName(locale, style, [offset, abbreviation, isSummer, zone]) {
  const [hours, minutes] = [Math.floor(Math.abs(offset) / 3600), (Math.abs(offset) / 60) % 60];
  const isLong = style.startsWith('long');
  const clock = isLong ? `${pad(hours, 2)}:${pad(minutes, 2)}` : `${hours}${minutes ? `:${pad(minutes, 2)}` : ''}`;
  const asOffset = offset ? `GMT${offset < 0 ? '-' : '+'}${clock}` : 'GMT';
  if (style.endsWith('Offset')) return asOffset;
  const region = /^(America|US|Pacific)\//.test(zone) && AMERICAN_ZONES[abbreviation.slice(0, -2)];
  if (isLong)
    return region ? `${region} ${isSummer ? 'Daylight' : 'Standard'} Time` : (LONG_ZONES[abbreviation] ?? asOffset);
  const isLocal = isMonthFirst(locale) ? region : zone.startsWith(locale.isLakhs ? 'Asia/Kolkata' : 'Europe/');
  return isLocal || abbreviation === 'UTC' ? abbreviation : asOffset;
}

function fieldText(marks, local, locale) {
  const width = marks.length;
  const name = (full) => (width === 4 ? full : full.slice(0, width === 3 ? 3 : 1));
  const [months = MONTHS, weekdays = WEEKDAYS] =
    OTHER_LANGUAGES[locale.name]?.slice(0, 2).map((names) => names.split(' ')) ?? [];
  switch (marks[0]) {
    case 'y':
      return width === 2 ? pad(local.getUTCFullYear() % 100, 2) : `${local.getUTCFullYear()}`;
    case 'M':
      if (width === 3 && local.getUTCMonth() === 8 && !isMonthFirst(locale)) return 'Sept';
      return width > 2 ? name(months[local.getUTCMonth()]) : pad(local.getUTCMonth() + 1, width);
    case 'd':
      return pad(local.getUTCDate(), width);
    case 'E':
      return name(weekdays[local.getUTCDay()]);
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
      return (locale.periods ?? (locale.name === 'en-GB' ? ['am', 'pm'] : ['AM', 'PM']))[
        Number(local.getUTCHours() >= 12)
      ];
  }
}

class DateTimeFormat {
  #locale;
  #options;
  #pattern;

  constructor(locales, options = {}, wanted = undefined) {
    this.#locale = localeOf(locales);
    const fields =
      options.dateStyle || options.timeStyle
        ? { ...options, ...styleFields(this.#locale, options) }
        : withDefaults(options, wanted);
    this.#options = { ...fields, timeZone: zoneAt(options.timeZone ?? 'UTC', 0)[3] };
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
            : fieldText(marks, local, this.#locale),
      };
    });
  }

  resolvedOptions() {
    return { locale: this.#locale.name, calendar: 'gregory', numberingSystem: 'latn', ...this.#options };
  }
}

/** @param {Date} date @param {'all' | 'date' | 'time'} wanted */
function toLocaleString(date, locales, options, wanted) {
  return Number.isNaN(date.getTime()) ? 'Invalid Date' : new DateTimeFormat(locales, options, wanted).format(date);
}

module.exports = { DateTimeFormat, toLocaleString };
