// Code that warm-require.js loads has no import() of its own.
module.exports = (url) => import(url);
