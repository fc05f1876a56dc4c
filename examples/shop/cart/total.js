const { priceOf } = require('./catalog');
const { discountOn } = require('./discount');

function totalOf(order) {
  const cents = Object.entries(order).reduce((sum, [product, count]) => sum + priceOf(product) * count, 0);
  return cents - discountOn(cents);
}

module.exports = { totalOf };
