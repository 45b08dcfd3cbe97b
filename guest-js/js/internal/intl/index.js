// The global `Intl`.

const HOMES = {
  Collator: 'collator',
  DateTimeFormat: 'date',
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

for (const name of ['DisplayNames', 'Locale']) {
  exports[name] = function () {
    throw require('internal/errors').unsupported(`Intl.${name}`, 'put the names that you need in a table');
  };
}

Object.defineProperty(exports, Symbol.toStringTag, { value: 'Intl' });
