// A frame of a stack trace, as V8 gives it to `Error.prepareStackTrace`.

const EVALUATED = 'eval at ';

exports.CallSite = class CallSite {
  #site;

  /** @param {object} site the engine's */
  constructor(site) {
    this.#site = site;
  }

  getFileName() {
    return this.isEval() ? undefined : this.#site.getFileName();
  }

  getScriptNameOrSourceURL() {
    return this.getFileName();
  }

  getLineNumber() {
    return this.#site.getLineNumber();
  }

  getColumnNumber() {
    const site = this.#site;
    return require('internal/syntax').originalColumn(site.getFileName(), site.getLineNumber(), site.getColumnNumber());
  }

  getFunction() {
    return this.#site.getFunction();
  }

  getFunctionName() {
    const name = this.#site.getFunctionName();
    return name === '<eval>' ? null : name;
  }

  getEvalOrigin() {
    return this.isEval() ? this.#site.getFileName() : undefined;
  }

  isEval() {
    return this.#site.getFileName().startsWith(EVALUATED);
  }

  isConstructor() {
    return this.#site.isConstructor();
  }

  isNative() {
    return this.#site.isNative();
  }

  // The engine keeps no receiver and no frames from before an `await`, so each call looks like a plain one.

  isToplevel() {
    return !this.isConstructor();
  }

  getThis() {}

  getTypeName() {
    return null;
  }

  getMethodName() {
    return null;
  }

  isAsync() {
    return false;
  }

  isPromiseAll() {
    return false;
  }

  getPromiseIndex() {
    return null;
  }

  toString() {
    const place = `${this.#site.getFileName()}:${this.getLineNumber()}:${this.getColumnNumber()}`;
    const name = this.getFunctionName();
    return name ? `${this.isConstructor() ? 'new ' : ''}${name} (${place})` : place;
  }
};
