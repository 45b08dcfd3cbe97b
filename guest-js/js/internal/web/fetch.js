// `fetch`. The host makes the request, if a grant allows it, and gives the body as it arrives.

const { toBytes, toText } = require('internal/bytes');
const { FAILURE_CODES, transfer } = require('internal/http/transfer');
const { Download } = require('internal/web/download');
const { FormData, Headers } = require('internal/web/fields');
const { URL, URLSearchParams } = require('internal/web/url');

const MAX_REDIRECTS = 20;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const STATUSES_WITHOUT_BODY = [204, 205, 304];

const blobs = () => require('internal/web/blob');

function toMultipart(form) {
  const boundary = `----formdata-${toText(native('system').randomBytes(12), 'hex')}`;
  const quoted = (text) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = [...form].flatMap(([name, value]) => {
    const file =
      typeof value === 'string'
        ? ''
        : `; filename=${quoted(value.name)}\r\nContent-Type: ${value.type || 'application/octet-stream'}`;
    return [`--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}${file}\r\n\r\n`, value, '\r\n'];
  });
  return new (blobs().Blob)([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}

/** @returns {[string, string | Blob, string?][]} */
function fromMultipart(bytes, boundary) {
  const parts = `\r\n${toText(bytes, 'latin1')}`.split(`\r\n--${boundary}`).slice(1, -1);
  return parts.map((part) => {
    const end = part.indexOf('\r\n\r\n');
    const [head, content] = [toText(toBytes(part.slice(0, end), 'latin1')), toBytes(part.slice(end + 4), 'latin1')];
    const [name, file] = [/[; ]name="([^"]*)"/, /filename="([^"]*)"/].map((pattern) =>
      pattern.exec(head)?.[1].replace(/%(22|0D|0A)/g, decodeURIComponent),
    );
    if (end < 0 || name === undefined) throw new TypeError('Failed to parse body as FormData.');
    const type = /^content-type: *(.*)/im.exec(head)?.[1] ?? 'text/plain';
    return file === undefined ? [name, toText(content)] : [name, new (blobs().Blob)([content], { type }), file];
  });
}

/** @returns {[Uint8Array | AsyncIterable<Uint8Array>, string?]} the content and its type */
function extract(body) {
  if (ArrayBuffer.isView(body) || body instanceof ArrayBuffer) return [toBytes(body)];
  if (body[Symbol.asyncIterator]) return [body];
  if (body instanceof URLSearchParams) return [toBytes(`${body}`), 'application/x-www-form-urlencoded;charset=UTF-8'];
  if (body instanceof FormData) return extract(toMultipart(body));
  if (typeof body === 'object' && body instanceof blobs().Blob) return [blobs().bytesOf(body), body.type];
  return [toBytes(`${body}`), 'text/plain;charset=UTF-8'];
}

async function join(download) {
  const pieces = [];
  for await (const piece of download) pieces.push(piece);
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  pieces.reduce((offset, piece) => (whole.set(piece, offset), offset + piece.length), 0);
  return whole;
}

let contentOf;

class Body {
  #content = null;
  #stream;
  bodyUsed = false;

  static {
    contentOf = (body) => (body.#content instanceof Download ? body.#content.clone() : body.#content);
  }

  constructor(body, headers) {
    this.headers = new Headers(headers);
    if (body === undefined || body === null) return;
    const [content, type] = extract(body);
    this.#content = content;
    if (type && !this.headers.has('content-type')) this.headers.set('content-type', type);
  }

  get body() {
    const chunks = this.#content instanceof Uint8Array ? [this.#content] : this.#content;
    return chunks && (this.#stream ??= require('internal/web/streams').ReadableStream.from(chunks, 'bytes'));
  }

  async bytes() {
    if (this.bodyUsed || this.#stream?.locked) throw new TypeError('Body is unusable: Body has already been read');
    this.bodyUsed = this.#content !== null;
    if (this.#content instanceof Download) return join(this.#content);
    const isStream = this.#content?.[Symbol.asyncIterator];
    return new Uint8Array(isStream ? await require('stream/consumers').buffer(this.#content) : (this.#content ?? 0));
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async blob() {
    return new (blobs().Blob)([await this.bytes()], { type: this.headers.get('content-type') ?? '' });
  }

  async text() {
    return toText(await this.bytes()).replace(/^\ufeff/, '');
  }

  async formData() {
    const [type, form] = [this.headers.get('content-type') ?? '', new FormData()];
    const boundary = /^multipart\/form-data;.*boundary="?([^";]+)/i.exec(type)?.[1];
    if (!boundary && !/^application\/x-www-form-urlencoded/i.test(type))
      throw new TypeError('Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded".');
    const fields = boundary ? fromMultipart(await this.bytes(), boundary) : new URLSearchParams(await this.text());
    for (const field of fields) form.append(...field);
    return form;
  }

  async json() {
    return JSON.parse(await this.text());
  }
}

function toUrl(input) {
  try {
    return new URL(input).href;
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${input}`, { cause });
  }
}

class Request extends Body {
  /** @param {string | URL | Request} input @param {object} [init] */
  constructor(input, init) {
    const from = input instanceof Request ? { ...input, body: contentOf(input) } : { url: toUrl(input) };
    const { body = from.body, headers = from.headers, method = from.method ?? 'GET' } = init ?? {};
    super(body, headers);
    Object.assign(this, { url: from.url, method: method.toUpperCase() });
    Object.assign(this, { redirect: init?.redirect ?? from.redirect ?? 'follow', signal: init?.signal ?? from.signal });
    if (contentOf(this) && /^(GET|HEAD)$/.test(this.method))
      throw new TypeError('Request with GET/HEAD method cannot have body.');
  }

  clone() {
    return new Request(this);
  }
}

class Response extends Body {
  static json(value, init) {
    const response = new Response(JSON.stringify(value), init);
    if (!new Headers(init?.headers).has('content-type')) response.headers.set('content-type', 'application/json');
    return response;
  }

  static redirect(url, status = 302) {
    return new Response(null, { status, headers: { location: toUrl(url) } });
  }

  constructor(body, { status = 200, statusText = '', headers } = {}) {
    super(body, headers);
    Object.assign(this, {
      status,
      statusText,
      ok: status >= 200 && status < 300,
      redirected: false,
      type: 'default',
      url: '',
    });
  }

  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    const { status, statusText, headers, body, bodyUsed, ok, redirected, type, url } = this;
    return `Response ${inspect({ status, statusText, headers, body, bodyUsed, ok, redirected, type, url }, options)}`;
  }

  clone() {
    const { redirected, type, url } = this;
    if (this.bodyUsed) throw new TypeError('Response.clone: Body has already been consumed.');
    return Object.assign(new Response(contentOf(this), this), { redirected, type, url });
  }
}

const failed = (message, code) => new TypeError('fetch failed', { cause: Object.assign(new Error(message), { code }) });

/** Stops waiting for the host when the signal fires, so that the request does not keep the process alive. */
function send({ method, url, headers, redirect, signal }, body) {
  signal?.throwIfAborted();
  const sent = transfer(method, url, [...headers], body, {
    redirects: redirect === 'follow' ? MAX_REDIRECTS : 0,
    decodes: true,
  });
  return new Promise((resolve, reject) => {
    const abort = () => (sent.abandon(), reject(signal.reason));
    signal?.addEventListener('abort', abort);
    const answered = sent.reply.then((head) => resolve([sent, ...head]), reject);
    answered.then(() => signal?.removeEventListener('abort', abort));
  });
}

function fromDataUrl(url) {
  const [, type, isBase64, data] = /^data:([^,]*?)(;base64)?,(.*)$/s.exec(url) ?? [];
  if (data === undefined) throw failed('invalid data URL');
  const content = toBytes(require('querystring').unescape(data), isBase64 && 'base64');
  return new Response(content, {
    statusText: 'OK',
    headers: { 'content-type': type || 'text/plain;charset=US-ASCII' },
  });
}

/** A range is of the bytes as they are sent, so it must not be of compressed ones. */
function acceptedEncodings({ headers, url }) {
  if (headers.has('range')) return 'identity';
  return url.startsWith('https:') ? 'br, gzip, deflate' : 'gzip, deflate';
}

/** @param {string | URL | Request} input @param {object} [init] @returns {Promise<Response>} */
const fetch = (input, init) => require('internal/stack').blameCaller(perform(input, init));

async function perform(input, init) {
  const request = new Request(input, init);
  if (request.url.startsWith('data:')) return fromDataUrl(request.url);
  if (!request.headers.has('accept')) request.headers.set('accept', '*/*');
  if (!request.headers.has('accept-encoding')) request.headers.set('accept-encoding', acceptedEncodings(request));
  const [sent, status, statusText, url, redirects, headers] = await send(request, await request.bytes());
  if (typeof status === 'string') throw failed(statusText, FAILURE_CODES[status]);
  const body = Download.of(sent, request.signal);
  if (request.redirect === 'error' && REDIRECT_STATUSES.includes(status)) {
    body.return();
    throw failed('unexpected redirect');
  }
  const hasBody = request.method !== 'HEAD' && !STATUSES_WITHOUT_BODY.includes(status);
  const response = new Response(hasBody ? body : null, { status, statusText, headers });
  return Object.assign(response, { redirected: redirects > 0, type: 'basic', url });
}

module.exports = { FormData, Headers, Request, Response, fetch };
