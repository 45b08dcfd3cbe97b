module.exports = require('internal/web/streams');
