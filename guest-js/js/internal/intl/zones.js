// Time zones and their English names.
// The names and patterns are data from the Unicode CLDR, © Unicode, Inc., under the Unicode License.

const AMERICAN = {
  E: 'Eastern',
  C: 'Central',
  M: 'Mountain',
  P: 'Pacific',
  AK: 'Alaska',
  A: 'Atlantic',
  H: 'Hawaii-Aleutian',
};

/** By city where the abbreviation is a number or has several meanings. `*` is the season. */
const NAMES = {
  __proto__: null,
  UTC: 'Coordinated Universal',
  GMT: 'Greenwich Mean',
  BST: 'British Summer',
  CET: 'Central European *',
  EET: 'Eastern European *',
  WET: 'Western European *',
  MSK: 'Moscow *',
  NST: 'Newfoundland *',
  AEST: 'Australian Eastern *',
  ACST: 'Australian Central *',
  AWST: 'Australian Western *',
  NZST: 'New Zealand *',
  JST: 'Japan *',
  KST: 'Korean *',
  HKT: 'Hong Kong *',
  PKT: 'Pakistan *',
  SAST: 'South Africa *',
  EAT: 'East Africa',
  CAT: 'Central Africa',
  WAT: 'West Africa',
  WIB: 'Western Indonesia',
  Bangkok: 'Indochina',
  Bogota: 'Colombia *',
  Buenos_Aires: 'Argentina *',
  Calcutta: 'India *',
  Dhaka: 'Bangladesh *',
  Dubai: 'Gulf *',
  Havana: 'Cuba *',
  Ho_Chi_Minh: 'Indochina',
  Istanbul: 'Türkiye *',
  Jerusalem: 'Israel *',
  Kathmandu: 'Nepal',
  Kolkata: 'India *',
  Kuala_Lumpur: 'Malaysia',
  Lima: 'Peru *',
  Manila: 'Philippine *',
  Riyadh: 'Arabian *',
  Sao_Paulo: 'Brasilia *',
  Shanghai: 'China *',
  Singapore: 'Singapore *',
  Taipei: 'Taiwan *',
  Tehran: 'Iran *',
};

/** The abbreviations that a locale uses, besides the American ones. */
const LOCAL = { 'en-AU': /^(A[ECW]|NZ)[SD]T$/, 'en-GB': /^([CEW]ES?T|BST)$/, 'ja-JP': /^JST$/ };

/** @returns {[number, string, boolean, string]} seconds east, the abbreviation, whether it is summer, and the name */
function zoneAt(zone, time) {
  const found = zone === 'UTC' ? [0, 'UTC', false, 'UTC'] : native('standards').zoneAt(zone, time);
  if (!found) throw new RangeError(`Invalid time zone specified: ${zone}`);
  return found;
}

/** The zone that `Date` is in. */
const localZone = () => require('internal/bootstrap').modules['internal/local_time']?.exports.zone() ?? 'UTC';

function asOffset(seconds, isLong) {
  const [hours, minutes] = [Math.abs(seconds) / 3600, (Math.abs(seconds) / 60) % 60].map(Math.floor);
  const pad = (number) => `${number}`.padStart(2, '0');
  const clock = isLong ? `${pad(hours)}:${pad(minutes)}` : `${hours}${minutes ? `:${pad(minutes)}` : ''}`;
  return `GMT${seconds < 0 ? '-' : '+'}${clock}`;
}

const americanRegion = (abbreviation, zone) =>
  /^(America|US|Canada|Pacific)\/|^.ST/.test(zone) && AMERICAN[/^(\w+)[SD]T$/.exec(abbreviation)?.[1]];

/** @param {[number, string, boolean, string]} found what `zoneAt` gave */
function longName([offset, abbreviation, isSummer, zone]) {
  if (zone === 'Europe/Dublin' && offset > 0) return 'Irish Standard Time';
  const region = americanRegion(abbreviation, zone);
  const winter = abbreviation.replace(/DT$/, 'ST').replace(/^([CEW]E)ST$/, '$1T');
  const name = NAMES[zone.split('/').at(-1)] ?? (region ? `${region} *` : NAMES[winter]);
  const season = !isSummer ? 'Standard' : /European|Brasilia/.test(name) ? 'Summer' : 'Daylight';
  return name ? `${name.replace('*', season)} Time` : asOffset(offset, true);
}

/** @param {string} style a `timeZoneName` option */
function zoneName(locale, style, found) {
  const [offset, abbreviation, , zone] = found;
  if (style.endsWith('Offset')) return asOffset(offset, style === 'longOffset');
  if (style === 'long') return longName(found);
  const isLocal = /^en-(US|CA)/.test(locale.name)
    ? americanRegion(abbreviation, zone)
    : locale.isLakhs
      ? /Kolkata|Calcutta/.test(zone)
      : (LOCAL[locale.name] ?? /^[CEW]ES?T$/).test(abbreviation);
  return isLocal || /^(UTC|GMT)$/.test(abbreviation) ? abbreviation : asOffset(offset, false);
}

module.exports = { localZone, longName, zoneAt, zoneName };
