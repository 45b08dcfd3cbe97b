// A request to the host, for `fetch` and `http`.

const host = native('host');

let count = 0;

/** By the host's kinds of failure. */
exports.FAILURE_CODES = { Resolve: 'ENOTFOUND', Connect: 'ECONNREFUSED', Timeout: 'ETIMEDOUT', Tls: 'ERR_TLS' };

/**
 * `reply` promises the head of the response. Then `read` promises the next bytes of its body, nothing at its end, or a
 * string that says why it has broken off. After `abandon` neither settles, nor keeps the process alive.
 */
exports.transfer = (method, url, headers, body, { redirects, decodes }) => {
  const call = ++count;
  let isOpen = true;
  const abandon = () => {
    if (isOpen) host.abandon(call);
    isOpen = false;
  };
  const reply = host.request(method, url, headers, body, redirects, call, decodes);
  let fault;
  reply.then((head) => {
    fault = head[5];
    if (typeof head[0] === 'string' || fault) abandon();
  }, abandon);
  const read = async () => {
    const piece = fault ?? (await (isOpen ? host.readBody(call) : new Promise(() => {})));
    if (typeof piece !== 'object') abandon();
    return piece;
  };
  return { reply, read, abandon };
};

/** A body that nobody reads is taken in up to this size, which frees its connection. */
exports.READ_AHEAD = 4 << 20;
