// Language tags, without the data that would replace old subtags or add likely ones.

const TAG = /^([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?((?:-[a-z\d]{5,8})*)((?:-[a-z](?:-[a-z\d]{2,8})+)*)$/;

class Locale {
  #parts;

  constructor(tag, options = {}) {
    const found = TAG.exec(`${tag}`.toLowerCase());
    if (!found) throw new RangeError('Incorrect locale information provided');
    const { language = found[1], script = found[2], region = found[3], ...others } = options;
    if (Object.keys(others).length > 0)
      throw require('internal/errors').unsupported('This option of Intl.Locale', 'put it in the tag');
    const titled = script && script[0].toUpperCase() + script.slice(1).toLowerCase();
    this.#parts = [language.toLowerCase(), titled, region?.toUpperCase(), found[4], found[5]];
  }

  get language() {
    return this.#parts[0];
  }

  get script() {
    return this.#parts[1];
  }

  get region() {
    return this.#parts[2];
  }

  get baseName() {
    return this.#parts.slice(0, 3).filter(Boolean).join('-') + this.#parts[3];
  }

  toString() {
    return this.baseName + this.#parts[4];
  }
}

exports.Locale = Locale;
exports.getCanonicalLocales = (tags = []) => [...new Set([tags].flat().map((tag) => `${new Locale(tag)}`))];
