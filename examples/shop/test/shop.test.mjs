// oxlint-disable typescript/no-floating-promises -- Node's test runner awaits each test.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { invoice } from '../billing/invoice.js';
import { sells } from '../cart/catalog.js';
import { totalOf } from '../cart/total.js';

test('an order is the sum of its products', () => assert.equal(totalOf({ tea: 2, mug: 1 }), 2100));

test('a large order gets a discount', () => assert.equal(totalOf({ mug: 5 }), 5400));

test('an unknown product is refused', () => {
  assert.equal(sells('cake'), false);
  assert.throws(() => totalOf({ cake: 1 }), /does not sell cake/);
});

test('an invoice adds the tax', () => assert.equal(invoice(2100, 'FR'), '$21.00 + $4.20 tax = $25.20'));
