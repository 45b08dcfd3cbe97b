// Makes `Date` follow `TZ`. The engine knows only UTC, so this is loaded once another zone is named.

const Utc = Date;
const { prototype } = Utc;
const { getTime, setTime, toUTCString } = prototype;

const DAY = 864e5;
const MAX_TIME = 1e8 * DAY;
const FIELDS = ['FullYear', 'Month', 'Date', 'Hours', 'Minutes', 'Seconds', 'Milliseconds'];

let zone = 'UTC';

/** In milliseconds. */
const offsetAt = (time) => (Number.isNaN(time) ? NaN : native('standards').zoneAt(zone, time)[0] * 1000);

/** A date whose UTC fields are the local fields of `date`. */
function wallOf(date) {
  const time = getTime.call(date);
  return new Utc(Math.max(-MAX_TIME, Math.min(MAX_TIME, time + offsetAt(time))));
}

/** A time that the clocks skip or repeat takes the offset from before the change. */
function fromWall(wall) {
  const [before, after] = [offsetAt(wall - DAY), offsetAt(wall + DAY)];
  const isAfter = before !== after && offsetAt(wall - before) !== before && offsetAt(wall - after) === after;
  return wall - (isAfter ? after : before);
}

function parse(value) {
  const [time = NaN, isLocal] = native('standards').readDate(`${value}`) ?? [];
  return isLocal ? fromWall(time) : time;
}

function timeOf(args) {
  if (args.length === 0) return Utc.now();
  if (args.length > 1) return fromWall(Utc.UTC(...args));
  return typeof args[0] === 'string' ? parse(args[0]) : args[0];
}

function describe(date) {
  const time = getTime.call(date);
  if (Number.isNaN(time)) return ['Invalid Date'];
  const [weekday, day, month, year, clock] = toUTCString.call(wallOf(date)).split(/,? /);
  const minutes = Math.trunc(offsetAt(time) / 6e4);
  const size = `${Math.floor(Math.abs(minutes) / 60) * 100 + (Math.abs(minutes) % 60)}`.padStart(4, '0');
  const name = require('internal/intl/zones').longName(native('standards').zoneAt(zone, time));
  return [`${weekday} ${month} ${day} ${year}`, `${clock} GMT${minutes < 0 ? '-' : '+'}${size} (${name})`];
}

const methods = {
  getDay() {
    return wallOf(this).getUTCDay();
  },
  getYear() {
    return wallOf(this).getUTCFullYear() - 1900;
  },
  getTimezoneOffset() {
    return 0 - Math.trunc(offsetAt(getTime.call(this)) / 6e4);
  },
  toString() {
    return describe(this).join(' ');
  },
  toDateString() {
    return describe(this)[0];
  },
  toTimeString() {
    return describe(this).at(-1);
  },
};

for (const field of FIELDS) {
  const [get, set] = [prototype[`getUTC${field}`], prototype[`setUTC${field}`]];
  methods[`get${field}`] = function () {
    return get.call(wallOf(this));
  };
  methods[`set${field}`] = function (...values) {
    return setTime.call(this, fromWall(set.apply(wallOf(this), values)));
  };
}

methods.constructor = new Proxy(Utc, {
  apply: () => new Utc().toString(),
  construct: (_, args, Kind) => Reflect.construct(Utc, [timeOf(args)], Kind),
});

for (const name in methods) Object.defineProperty(prototype, name, { value: methods[name] });
Object.defineProperty(Utc, 'parse', { value: parse });
if (globalThis.Date === Utc) globalThis.Date = methods.constructor;

/** The IANA name of the zone in force. */
exports.zone = () => zone;

/** As in Node, a name that is not known means UTC. @param {string} name */
exports.follow = (name) => {
  const known = native('standards').zoneAt(name.replace(/^:/, ''), 0)?.[3];
  if (!known && /^[a-z]{3,}[+-]?0*[1-9]/i.test(name))
    throw require('internal/errors').unsupported(`A rule in TZ, such as ${name},`, 'use a name such as Asia/Tokyo');
  zone = known ?? 'UTC';
};
