// `util.MIMEType`.

const { coded } = require('internal/errors');

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

class MIMEParams {
  #values = new Map();

  get(name) {
    return this.#values.get(name) ?? null;
  }

  has(name) {
    return this.#values.has(name);
  }

  set(name, value) {
    this.#values.set(`${name}`, `${value}`);
  }

  delete(name) {
    this.#values.delete(name);
  }

  keys() {
    return this.#values.keys();
  }

  values() {
    return this.#values.values();
  }

  entries() {
    return this.#values.entries();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    const quote = (value) => (TOKEN.test(value) ? value : `"${value.replace(/["\\]/g, '\\$&')}"`);
    return Array.from(this, ([name, value]) => `${name}=${quote(value)}`).join(';');
  }

  toJSON() {
    return this.toString();
  }
}

class MIMEType {
  /** @param {string} text */
  constructor(text) {
    const [, type, subtype, rest] = /^([^/]*)(?:\/([^;]*))?(.*)/s.exec(`${text}`.trim());
    for (const [name, part] of Object.entries({
      type: subtype === undefined ? '' : type,
      subtype: subtype?.trimEnd(),
    })) {
      if (!TOKEN.test(part))
        throw coded(TypeError, 'ERR_INVALID_MIME_SYNTAX', `The MIME syntax for a ${name} in "${text}" is invalid`);
      this[name] = part.toLowerCase();
    }
    this.params = new MIMEParams();
    for (const [, written, quoted, bare] of rest.matchAll(/;\s*([^;=]*)=(?:"((?:[^"\\]|\\.)*)"?|([^;]+))/g)) {
      const name = written.toLowerCase();
      if (TOKEN.test(name) && !this.params.has(name))
        this.params.set(name, quoted?.replace(/\\(.)/g, '$1') ?? bare.trimEnd());
    }
  }

  get essence() {
    return `${this.type}/${this.subtype}`;
  }

  toString() {
    return [this.essence, `${this.params}`].filter(Boolean).join(';');
  }

  toJSON() {
    return this.toString();
  }
}

module.exports = { MIMEParams, MIMEType };
