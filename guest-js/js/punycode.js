const { punycode } = native('standards');

function convert(text, encodes) {
  const converted = punycode(text, encodes);
  if (converted === undefined) throw new RangeError('Invalid input');
  return converted;
}

const encode = (text) => convert(text, true);
const decode = (text) => convert(text, false);

/** The part of an address before `@` is left alone. */
function mapLabels(address, change) {
  const start = address.indexOf('@') + 1;
  return (
    address.slice(0, start) +
    address
      .slice(start)
      .split(/[.\u3002\uff0e\uff61]/)
      .map(change)
      .join('.')
  );
}

module.exports = {
  version: '2.1.0',
  ucs2: {
    decode: (text) => Array.from(text, (character) => character.codePointAt(0)),
    encode: (points) => points.map((point) => String.fromCodePoint(point)).join(''),
  },
  decode,
  encode,
  toASCII: (address) => mapLabels(address, (label) => (/[^\0-\x7f]/.test(label) ? `xn--${encode(label)}` : label)),
  toUnicode: (address) =>
    mapLabels(address, (label) => (/^xn--/.test(label) ? decode(label.slice(4).toLowerCase()) : label)),
};
