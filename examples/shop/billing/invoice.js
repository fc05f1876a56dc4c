const { format } = require('./money');
const { taxOn } = require('./tax');

function invoice(cents, country) {
  const tax = taxOn(cents, country);
  return `${format(cents)} + ${format(tax)} tax = ${format(cents + tax)}`;
}

module.exports = { invoice };
