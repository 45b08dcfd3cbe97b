// A request to the host, for `fetch` and `http`.

const host = native('host');

let count = 0;

/** By the host's kinds of failure. */
exports.FAILURE_CODES = { Resolve: 'ENOTFOUND', Connect: 'ECONNREFUSED', Timeout: 'ETIMEDOUT', Tls: 'ERR_TLS' };

/** After `abandon` the reply never comes, and does not keep the process alive. */
exports.transfer = (method, url, headers, body, { redirects, decodes }) => {
  const call = ++count;
  return {
    reply: host.request(method, url, headers, body, redirects, call, decodes),
    abandon: () => host.abandon(call),
  };
};
