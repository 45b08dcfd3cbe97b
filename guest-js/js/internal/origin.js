// When the script first looked at a clock, which stands for its start.

exports.monotonic = native('system').monotonic();
exports.wall = Date.now();
