// Node's modules that are another's parts, or that cannot work here. Packages load many that they never use, so those
// fail only when they are used.

const { unsupported } = require('internal/errors');

const NO_SOCKETS = 'there are no sockets; use fetch(), http.request() or a tool';

/** Functions that throw, whether they are called, constructed, or constructed through a subclass. */
function refusals(owner, names, alternative) {
  const refusal = (name) =>
    function () {
      throw unsupported(`${owner}.${name}`, alternative);
    };
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, refusal(name)]));
}

const isIPv4 = (text) => /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/.test(text);
const isIPv6 = (text) =>
  /^[\da-f:.]+(%[\w.:-]+)?$/i.test(text) && require('url').URL.canParse(`http://[${`${text}`.split('%')[0]}]`);

const LOOKUPS = `Resolver getServers lookup lookupService resolve resolve4 resolve6 resolveAny resolveCaa resolveCname
  resolveMx resolveNaptr resolveNs resolvePtr resolveSoa resolveSrv resolveTxt reverse setServers`;
const NO_LOOKUPS = 'the host looks up the name of a request; use fetch()';
const inspector = () => ({
  ...refusals('inspector', 'Session open waitForDebugger', 'print with console.log()'),
  url() {},
  close() {},
});

const MAKERS = {
  __proto__: null,
  _http_agent: () => require('http'),
  _http_client: () => require('http'),
  _http_common: () => ({ methods: require('http').METHODS, ...refusals('_http_common', 'HTTPParser', NO_SOCKETS) }),
  _http_incoming: () => require('http'),
  _http_outgoing: () => require('http'),
  _http_server: () => require('http'),
  _stream_duplex: () => require('stream').Duplex,
  _stream_passthrough: () => require('stream').PassThrough,
  _stream_readable: () => require('stream').Readable,
  _stream_transform: () => require('stream').Transform,
  _stream_wrap: () => require('net').Socket,
  _stream_writable: () => require('stream').Writable,
  _tls_common: () => require('tls'),
  _tls_wrap: () => require('tls'),
  cluster: () =>
    Object.assign(
      new (require('events'))(),
      refusals('cluster', 'Worker fork setupMaster setupPrimary', 'use worker_threads or child_process'),
      {
        isMaster: true,
        isPrimary: true,
        isWorker: false,
        workers: {},
      },
    ),
  constants: () => ({
    ...require('os').constants.errno,
    ...require('os').constants.signals,
    ...require('fs').constants,
  }),
  dgram: () => refusals('dgram', 'Socket createSocket', NO_SOCKETS),
  dns: () => ({
    ...refusals('dns', LOOKUPS, NO_LOOKUPS),
    promises: require('dns/promises'),
    ADDRCONFIG: 32,
    ALL: 16,
    V4MAPPED: 8,
  }),
  'dns/promises': () => refusals('dns', LOOKUPS, NO_LOOKUPS),
  domain: () => ({
    ...refusals('domain', 'Domain create createDomain', 'use try and catch, or AsyncLocalStorage'),
    active: null,
  }),
  http2: () => ({
    ...refusals('http2', 'Http2ServerRequest Http2ServerResponse connect createSecureServer createServer', NO_SOCKETS),
    constants: Object.fromEntries(
      ['authority', 'method', 'path', 'scheme', 'status'].map((name) => [
        `HTTP2_HEADER_${name.toUpperCase()}`,
        `:${name}`,
      ]),
    ),
  }),
  https: () => ({
    ...refusals('https', 'Server createServer', NO_SOCKETS),
    ...require('internal/http/client').clientFor('https:'),
  }),
  inspector,
  'inspector/promises': inspector,
  net: () => ({
    ...refusals(
      'net',
      'BlockList Server Socket SocketAddress Stream connect createConnection createServer',
      NO_SOCKETS,
    ),
    isIP: (text) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0),
    isIPv4,
    isIPv6,
  }),
  repl: () => refusals('repl', 'REPLServer Recoverable start', 'nothing is a terminal; use vm or node -p'),
  sea: () => ({
    ...refusals('sea', 'getAsset getAssetAsBlob getRawAsset', 'read the file with fs'),
    isSea: () => false,
  }),
  sys: () => require('util'),
  'test/reporters': () => refusals('test/reporters', 'dot junit lcov spec tap', 'use node --test --test-reporter=NAME'),
  tls: () =>
    refusals(
      'tls',
      'SecureContext Server TLSSocket checkServerIdentity connect createSecureContext createServer',
      NO_SOCKETS,
    ),
  trace_events: () => ({
    ...refusals('trace_events', 'createTracing', 'use performance.mark()'),
    getEnabledCategories() {},
  }),
  v8: () => ({
    ...refusals(
      'v8',
      'DefaultDeserializer DefaultSerializer Deserializer Serializer deserialize serialize',
      'use structuredClone() or JSON',
    ),
    ...refusals(
      'v8',
      'getHeapSnapshot getHeapSpaceStatistics setFlagsFromString writeHeapSnapshot',
      'the engine is QuickJS',
    ),
    getHeapStatistics() {
      const [used, limit] = [native('system').heapBytes(), require('os').totalmem()];
      return {
        total_heap_size: used,
        total_available_size: limit - used,
        used_heap_size: used,
        heap_size_limit: limit,
      };
    },
    startupSnapshot: { isBuildingSnapshot: () => false },
  }),
  wasi: () =>
    refusals('wasi', 'WASI', 'a script cannot run WebAssembly; ask for the program to be added to the sandbox'),
};

module.exports = { MAKERS, NO_SOCKETS, refusals };
