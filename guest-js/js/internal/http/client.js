// `http.request`. The host makes the request once its body has ended, if a grant allows it. The response streams.

const EventEmitter = require('events');
const { Buffer } = require('buffer');
const { aborted, coded, unsupported } = require('internal/errors');
const { IncomingMessage, OutgoingMessage, addHeader, validateHeaderName } = require('internal/http/messages');
const { FAILURE_CODES, READ_AHEAD, transfer } = require('internal/http/transfer');
const { setTimeout, clearTimeout } = require('timers');
const { URL, urlToHttpOptions } = require('url');

const PORTS = { 'http:': 80, 'https:': 443 };
/** The host connects, and checks certificates, in its own way. */
const UNHONOURED =
  `ca cert checkServerIdentity ciphers createConnection key localAddress localPort lookup pfx secureContext
  socketPath`.split(/\s+/);

function refuseUnhonoured(options) {
  const name = options.rejectUnauthorized === false ? 'rejectUnauthorized' : UNHONOURED.find((it) => options[it]);
  if (name) throw unsupported(`The option ${name} of a request`, 'the host makes the connection, so leave it out');
}

/** The host keeps the connections, so an agent only holds options. */
class Agent extends EventEmitter {
  constructor(options) {
    super();
    Object.assign(this, {
      options: { ...options },
      keepAlive: options?.keepAlive ?? false,
      defaultPort: 80,
      protocol: 'http:',
    });
    Object.assign(this, { maxSockets: options?.maxSockets ?? Infinity, sockets: {}, freeSockets: {}, requests: {} });
  }

  destroy() {}
}

class SecureAgent extends Agent {
  defaultPort = 443;
  protocol = 'https:';
}

/** What libraries tune and listen to, in place of a connection. */
class Socket extends EventEmitter {
  connecting = false;
  destroyed = false;

  constructor(request) {
    super();
    const self = () => this;
    Object.assign(this, { setKeepAlive: self, setNoDelay: self, ref: self, unref: self });
    this.setTimeout = (milliseconds, listener) => (request.setTimeout(milliseconds, listener), this);
    this.destroy = (error) => (request.destroy(error), this);
  }
}

const hangUp = () => coded(Error, 'ECONNRESET', 'socket hang up');

class ClientRequest extends OutgoingMessage {
  #url;
  #body = [];
  #timer;
  #patience = 0;
  #abandon;
  aborted = false;
  reusedSocket = false;

  /** @param {...unknown} args a URL, options, or both, and a listener for the response */
  constructor(...args) {
    super({ autoDestroy: false });
    if (typeof args.at(-1) === 'function') this.once('response', args.pop());
    const isUrl = (arg) => typeof arg === 'string' || arg instanceof URL;
    const options = Object.assign({}, ...args.map((arg) => (isUrl(arg) ? urlToHttpOptions(new URL(arg)) : arg)));
    const { agent, auth, headers, signal } = options;
    refuseUnhonoured({
      ...agent?.options,
      ...options,
      createConnection: options.createConnection ?? agent?.createConnection,
    });
    const expected = options._defaultAgent?.protocol ?? 'http:';
    this.protocol = options.protocol || expected;
    if (this.protocol !== expected)
      throw coded(
        TypeError,
        'ERR_INVALID_PROTOCOL',
        `Protocol "${this.protocol}" not supported. Expected "${expected}"`,
      );
    this.host = options.hostname || options.host || 'localhost';
    this.path = options.path || '/';
    this.method = (options.method || 'GET').toUpperCase();
    validateHeaderName(this.method, 'Method');
    if (/[^\x21-\xff]/.test(this.path))
      throw coded(TypeError, 'ERR_UNESCAPED_CHARACTERS', 'Request path contains unescaped characters');
    if (!this.path.startsWith('/')) throw unsupported('A request through a proxy', 'give the URL itself');
    const host = this.host.includes(':') && !this.host.startsWith('[') ? `[${this.host}]` : this.host;
    this.#url = new URL(`${this.protocol}//${host}:${options.port || options.defaultPort || PORTS[expected]}`).origin;
    if (Array.isArray(headers))
      for (let at = 0, flat = headers.flat(); at < flat.length; at += 2) this.appendHeader(flat[at], flat[at + 1]);
    else for (const name of Object.keys(headers ?? {})) this.setHeader(name, headers[name]);
    if (auth && !this.hasHeader('authorization'))
      this.setHeader('Authorization', `Basic ${Buffer.from(auth).toString('base64')}`);
    this.socket = this.connection = new Socket(this);
    native('schedule').addTick(() => this.destroyed || this.emit('socket', this.socket));
    if (options.timeout ?? agent?.options?.timeout) this.setTimeout(options.timeout ?? agent.options.timeout);
    if (signal?.aborted) this.destroy(aborted(signal));
    signal?.addEventListener('abort', () => this.destroy(aborted(signal)));
  }

  _write(chunk, encoding, callback) {
    this.headersSent = true;
    this.#body.push(Buffer.from(chunk));
    callback();
  }

  _final(callback) {
    this.headersSent = this.finished = true;
    // The host frames the request, and refuses headers that would. These say only what it does anyway.
    const isImplied = (name) =>
      /^(transfer-encoding|connection)$/i.test(name) ||
      (/^host$/i.test(name) && this.getHeader(name) === new URL(this.#url).host);
    const headers = this.getRawHeaderNames()
      .filter((name) => !isImplied(name))
      .flatMap((name) => [this.getHeader(name)].flat().map((value) => [name, `${value}`]));
    const body = Buffer.concat(this.#body.splice(0));
    const { reply, read, abandon } = transfer(this.method, this.#url + this.path, headers, body, {
      redirects: 0,
      decodes: false,
    });
    this.#abandon = abandon;
    reply.then(
      (answer) => native('schedule').addTick(() => this.#receive(answer, read)),
      (error) => this.destroy(error),
    );
    callback();
  }

  #receive([statusCode, statusMessage, , , headers], read) {
    if (this.destroyed) return;
    if (typeof statusCode === 'string')
      return this.destroy(coded(Error, FAILURE_CODES[statusCode] ?? 'ECONNRESET', statusMessage));
    const response = Object.assign(new IncomingMessage(), {
      statusCode,
      statusMessage,
      req: this,
      socket: this.socket,
    });
    for (const [name, value] of headers) addHeader(response, name, value);
    this.res = response.on('close', () => this.destroy());
    if (!this.emit('response', response)) response.resume();
    this.#fill(response, read);
  }

  async #fill(response, read) {
    // A listener that throws is then an uncaught exception, as in Node, and not a rejection.
    const inTick = (work) => new Promise((done) => native('schedule').addTick(() => (done(), work())));
    while (!response.destroyed) {
      this.setTimeout(this.#patience);
      const piece = await read();
      clearTimeout(this.#timer);
      if (typeof piece === 'string') return response.destroy(coded(Error, 'ECONNRESET', piece));
      response.complete = piece === undefined;
      await inTick(() => response.push(response.complete ? null : require('internal/bytes').asBuffer(piece)));
      if (response.complete) return;
      if (response.readableLength >= READ_AHEAD) await new Promise((resume) => (response._read = resume));
    }
  }

  _destroy(error, callback) {
    clearTimeout(this.#timer);
    this.#abandon?.();
    this.socket.destroyed = true;
    this.res?.destroy();
    callback(error ?? (this.res ? null : hangUp()));
  }

  abort() {
    this.aborted = true;
    native('schedule').addTick(() => this.emit('abort'));
    this.destroy();
  }

  /** As in Node, it only tells: the listener decides whether to give up. */
  setTimeout(milliseconds, listener) {
    if (listener) this.once('timeout', listener);
    clearTimeout(this.#timer);
    const tell = () => (this.socket.emit('timeout'), this.emit('timeout'));
    this.#patience = milliseconds;
    if (milliseconds > 0 && !this.res?.complete && !this.destroyed)
      this.#timer = setTimeout(tell, milliseconds).unref();
    return this;
  }

  setNoDelay() {}

  setSocketKeepAlive() {}
}

/** The functions that `http` and `https` each have. @param {'http:' | 'https:'} protocol */
function clientFor(protocol) {
  const Kind = protocol === 'http:' ? Agent : SecureAgent;
  const globalAgent = new Kind({ keepAlive: true });
  const request = (...args) => new ClientRequest({ _defaultAgent: globalAgent }, ...args);
  // Older code calls it without `new`.
  const callable = new Proxy(Kind, { apply: (_, self, args) => Object.assign(self ?? {}, new Kind(...args)) });
  return { Agent: callable, globalAgent, request, get: (...args) => request(...args).end() };
}

module.exports = { ClientRequest, clientFor };
