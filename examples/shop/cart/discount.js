const { percentOf } = require('../billing/money');

/** Orders of $50 or more get 10% off. */
const discountOn = (cents) => (cents >= 5000 ? percentOf(cents, 10) : 0);

module.exports = { discountOn };
