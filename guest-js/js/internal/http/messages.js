// The headers of a request, and a response.

const { coded } = require('internal/errors');
const { Readable, Writable } = require('stream');

/** Of these a response keeps only the first. */
const SINGLE =
  /^(age|authorization|content-(length|type)|etag|expires|from|host|last-modified|location|retry-after|server)$/;

function validateHeaderName(name, label = 'Header name') {
  if (typeof name !== 'string' || !/^[\w^`!#$%&'*+.|~-]+$/.test(name))
    throw coded(TypeError, 'ERR_INVALID_HTTP_TOKEN', `${label} must be a valid HTTP token ["${name}"]`);
}

function validateHeaderValue(name, value) {
  if (value === undefined)
    throw coded(TypeError, 'ERR_HTTP_INVALID_HEADER_VALUE', `Invalid value "undefined" for header "${name}"`);
  if (/[^\t\x20-\x7e\x80-\xff]/.test(value))
    throw coded(TypeError, 'ERR_INVALID_CHAR', `Invalid character in header content ["${name}"]`);
}

class OutgoingMessage extends Writable {
  /** Each name in lower case, with its spelling and its value. */
  #headers = new Map();
  headersSent = false;

  setHeader(name, value) {
    if (this.headersSent)
      throw coded(Error, 'ERR_HTTP_HEADERS_SENT', 'Cannot set headers after they are sent to the client');
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), [name, value]);
    return this;
  }

  appendHeader(name, value) {
    return this.setHeader(name, this.hasHeader(name) ? [this.getHeader(name), value].flat() : value);
  }

  getHeader(name) {
    return this.#headers.get(name.toLowerCase())?.[1];
  }

  hasHeader(name) {
    return this.#headers.has(name.toLowerCase());
  }

  removeHeader(name) {
    this.#headers.delete(name.toLowerCase());
  }

  getHeaderNames() {
    return [...this.#headers.keys()];
  }

  getRawHeaderNames() {
    return Array.from(this.#headers.values(), ([name]) => name);
  }

  getHeaders() {
    return { __proto__: null, ...Object.fromEntries(Array.from(this.#headers, ([name, [, value]]) => [name, value])) };
  }

  /** They go with the whole body. */
  flushHeaders() {}
}

class IncomingMessage extends Readable {
  httpVersion = '1.1';
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  headers = {};
  headersDistinct = {};
  rawHeaders = [];
  trailers = {};
  rawTrailers = [];
  complete = false;
  aborted = false;
  method = null;
  url = '';

  _read() {}

  setTimeout() {
    return this;
  }
}

/** @param {IncomingMessage} message @param {string} name in lower case @param {string} value */
function addHeader({ headers, headersDistinct, rawHeaders }, name, value) {
  rawHeaders.push(name, value);
  const all = [...(Object.hasOwn(headersDistinct, name) ? headersDistinct[name] : []), value];
  Object.defineProperty(headersDistinct, name, { value: all, enumerable: true, writable: true, configurable: true });
  headers[name] = name === 'set-cookie' ? all : SINGLE.test(name) ? all[0] : all.join(name === 'cookie' ? '; ' : ', ');
}

module.exports = { IncomingMessage, OutgoingMessage, addHeader, validateHeaderName, validateHeaderValue };
