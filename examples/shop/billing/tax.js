const { percentOf } = require('./money');

const PERCENT_BY_COUNTRY = { DE: 19, FR: 20, JP: 10 };

const taxOn = (cents, country) => percentOf(cents, PERCENT_BY_COUNTRY[country] ?? 0);

module.exports = { taxOn };
