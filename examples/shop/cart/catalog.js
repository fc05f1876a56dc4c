const { readFileSync } = require('node:fs');

/** Each product's price in cents, by its name. */
const prices = new Map(Object.entries(JSON.parse(readFileSync(`${__dirname}/prices.json`, 'utf8'))));

/** Throws an error that lists the products, if the shop does not sell this one. */
function priceOf(product) {
  if (!prices.has(product)) {
    const known = [...prices.keys()].join(', ');
    throw new Error(`The shop does not sell ${product}. It sells ${known}.`);
  }
  return prices.get(product);
}

const sells = (product) => prices.has(product);

module.exports = { priceOf, sells };
