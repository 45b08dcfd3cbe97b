// The global `Intl`.

const HOMES = {
  Collator: 'collator',
  DateTimeFormat: 'date',
  DisplayNames: 'names',
  Locale: 'tags',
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

exports.getCanonicalLocales = (tags) => require('internal/intl/tags').getCanonicalLocales(tags);
exports.supportedValuesOf = () => {
  throw require('internal/errors').unsupported('Intl.supportedValuesOf', 'try the value, and catch the RangeError');
};

Object.defineProperty(exports, Symbol.toStringTag, { value: 'Intl' });
