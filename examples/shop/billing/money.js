const dollars = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });

const format = (cents) => dollars.format(cents / 100);

const percentOf = (cents, percent) => Math.round((cents * percent) / 100);

module.exports = { format, percentOf };
