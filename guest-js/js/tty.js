/** Nothing in the sandbox is a terminal. */
exports.isatty = () => false;
