// In a bundle this is the bundle's directory, or in an ES module bundle nothing.
exports.directory = typeof __dirname === "string" ? __dirname : undefined;
