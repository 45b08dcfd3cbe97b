// The global `Intl`.

const HOMES = {
  Collator: 'collator',
  DateTimeFormat: 'date',
  DisplayNames: 'names',
  NumberFormat: 'number',
  ListFormat: 'words',
  PluralRules: 'words',
  RelativeTimeFormat: 'words',
  Segmenter: 'words',
};

/** The older constructors may be called without `new`. */
const callable = (Kind) => new Proxy(Kind, { apply: (_, receiver, args) => new Kind(...args) });

for (const name in HOMES) {
  let Kind;
  Object.defineProperty(exports, name, {
    get: () => (Kind ??= callable(require(`internal/intl/${HOMES[name]}`)[name])),
  });
}

exports.Locale = function () {
  throw require('internal/errors').unsupported('Intl.Locale', "split the tag at its '-'");
};

Object.defineProperty(exports, Symbol.toStringTag, { value: 'Intl' });
