const { URL, URLSearchParams } = require('internal/web/url');
const querystring = require('querystring');

/** @param {string | URL} url */
function fileURLToPath(url) {
  const { protocol, pathname } = new URL(url);
  if (protocol !== 'file:')
    throw require('internal/errors').coded(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  return decodeURIComponent(pathname);
}

/** @param {string} path */
function pathToFileURL(path) {
  const absolute = require('path')
    .resolve(path)
    .replace(/[^/]$/, path.endsWith('/') ? '$&/' : '$&');
  return new URL(`file://${absolute.replace(/[%?#\\\t\r\n]/g, encodeURIComponent)}`);
}

class Url {}

const LEGACY =
  /^([a-z][a-z\d+.-]*:)?(?:(\/\/)(?:([^/?#]*)@)?(([^/?#]*?)(?::(\d+))?)(?=[/?#]|$))?([^?#]*)(\?[^#]*)?(#.*)?$/is;

/** The older API. @param {string} text @param {boolean} [parsesQuery] */
function parse(text, parsesQuery) {
  const found = LEGACY.exec(text.trim().replaceAll(' ', '%20')).map((part) => part ?? null);
  const [, protocol, slashes, auth, host, hostname, port, rest, search, hash] = found;
  const pathname = rest || (host ? '/' : null);
  const query = parsesQuery ? querystring.parse(search?.slice(1)) : (search?.slice(1) ?? null);
  const url = Object.assign(new Url(), {
    protocol: protocol && protocol.toLowerCase(),
    slashes: slashes && true,
    auth: auth && decodeURIComponent(auth),
    host: host && host.toLowerCase(),
    port,
    hostname: hostname && hostname.toLowerCase(),
    hash,
    search,
    query,
    pathname,
    path: (pathname ?? '') + (search ?? '') || null,
  });
  return Object.assign(url, { href: format(url) });
}

/** @param {URL | string | object} url @param {{ auth?: boolean, search?: boolean, fragment?: boolean }} [parts] */
function format(url, parts) {
  if (url instanceof URL && parts) {
    const { auth = true, search = true, fragment = true } = parts;
    const blanks = {
      ...(!auth && { username: '', password: '' }),
      ...(!search && { search: '' }),
      ...(!fragment && { hash: '' }),
    };
    return Object.assign(new URL(url), blanks).href;
  }
  if (url instanceof URL || typeof url === 'string') return `${url}`;
  const prefixed = (prefix, text) => (text ? (text.startsWith(prefix) ? '' : prefix) + text : '');
  const protocol = url.protocol?.replace(/:?$/, ':') ?? '';
  const host = url.host ?? (url.hostname ?? '') + prefixed(':', `${url.port ?? ''}`);
  const slashes = url.slashes || (host && /^(https?|ftp|file|wss?):/.test(protocol)) ? '//' : '';
  const search = url.search ?? (typeof url.query === 'object' ? querystring.stringify(url.query) : '');
  const path = prefixed(host ? '/' : '', url.pathname) + prefixed('?', search) + prefixed('#', url.hash);
  return protocol + slashes + (url.auth ? `${encodeURI(url.auth)}@` : '') + host + path;
}

/** @param {string} from @param {string} to */
const resolve = (from, to) => new URL(to, new URL(from, 'relative://')).href.replace('relative://', '');

const domainToASCII = (domain) => (URL.canParse(`http://${domain}`) ? new URL(`http://${domain}`).hostname : '');

const domainToUnicode = (domain) => require('punycode').toUnicode(domainToASCII(domain));

/** @param {URL} url */
function urlToHttpOptions({ protocol, hostname, hash, search, pathname, href, port, username, password }) {
  return {
    __proto__: null,
    ...{ protocol, hostname: hostname.replace(/^\[|\]$/g, ''), hash, search, pathname, path: pathname + search, href },
    ...(port && { port: Number(port) }),
    ...((username || password) && { auth: decodeURIComponent(`${username}:${password}`) }),
  };
}

module.exports = {
  URL,
  URLSearchParams,
  Url,
  domainToASCII,
  domainToUnicode,
  fileURLToPath,
  format,
  parse,
  pathToFileURL,
  resolve,
  urlToHttpOptions,
};
