const { toBytes, toText } = require('internal/bytes');

/** Like `decodeURIComponent`, but leaves or replaces what is malformed. @param {string} text */
const unescape = (text) => text.replace(/(%[\da-f]{2})+/gi, (run) => toText(toBytes(run.replaceAll('%', ''), 'hex')));

/** @param {string} query @returns {Record<string, string | string[]>} */
function parse(query, separator, equals) {
  const fields = { __proto__: null };
  for (const pair of `${query ?? ''}`.split(separator || '&').filter(Boolean)) {
    const [name, ...rest] = pair.replaceAll('+', ' ').split(equals || '=');
    const [key, value] = [unescape(name), unescape(rest.join(equals || '='))];
    fields[key] = key in fields ? [fields[key], value].flat() : value;
  }
  return fields;
}

const isPlain = (value) => ['string', 'boolean', 'bigint'].includes(typeof value) || Number.isFinite(value);

/** @param {object} fields */
function stringify(fields, separator, equals) {
  const pair = (key, value) =>
    encodeURIComponent(key) + (equals || '=') + (isPlain(value) ? encodeURIComponent(value) : '');
  return Object.entries(fields ?? {})
    .flatMap(([key, value]) => [value].flat().map((each) => pair(key, each)))
    .join(separator || '&');
}

module.exports = { parse, stringify, decode: parse, encode: stringify, escape: encodeURIComponent, unescape };
