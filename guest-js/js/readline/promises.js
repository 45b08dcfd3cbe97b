class Interface extends require('readline').Interface {
  /** @param {string} query @returns {Promise<string>} */
  question(query) {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

module.exports = { Interface, createInterface: (input, output) => new Interface(input.on ? { input, output } : input) };
