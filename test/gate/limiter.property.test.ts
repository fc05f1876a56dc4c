import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY, startScriptedGate } from './scripted-gate.ts';

const RUNS = { seed: 20270131, numRuns: 60 };
const SLACK_MS = 25;

/** A token bucket that keeps a small reserve, and admits an oversized call once it is completely full. */
class Bucket {
  constructor(perMinute, burstSeconds) {
    this.rate = perMinute / 60_000;
    this.capacity = (perMinute / 60) * burstSeconds;
    this.brim = this.capacity + this.rate * SLACK_MS;
    this.level = this.brim;
    this.reserve = Math.min(this.rate * 100, this.capacity / 10);
  }
  refill(ms) {
    this.level = Math.min(this.brim, this.level + this.rate * ms);
  }
  msUntil(amount) {
    const short = Math.min(amount + this.reserve, this.brim) - this.level;
    return short > 1e-6 ? short / this.rate : 0;
  }
  take(amount) {
    this.level = Math.min(this.level, this.capacity) - amount;
  }
  correct(unused) {
    this.level = unused < 0 ? this.level + unused : Math.max(this.level, Math.min(this.level + unused, this.capacity));
  }
}

const charge = ({ input, output }) => ({
  requests: 1,
  input_tokens: input,
  output_tokens: output,
  tokens: input + output,
});

const size = fc.record({ input: fc.nat(3000), output: fc.nat(1000) });
const perMinute = (min, max) => fc.option(fc.integer({ min, max }), { nil: undefined });
const steps = (step) => fc.array(step, { minLength: 10, maxLength: 40 });

test('the buckets and the cap on calls in flight agree with a plain model, step by step', async () => {
  const gate = await startScriptedGate();
  const limits = fc.record({
    requests_per_minute: fc.integer({ min: 10, max: 600 }),
    input_tokens_per_minute: perMinute(5000, 200_000),
    output_tokens_per_minute: perMinute(1000, 50_000),
    tokens_per_minute: perMinute(5000, 200_000),
    max_in_flight: perMinute(1, 5),
    burst_seconds: fc.integer({ min: 1, max: 60 }),
  });
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.record({ admit: size }) },
    { weight: 2, arbitrary: fc.record({ settle: size, which: fc.nat() }) },
    { weight: 2, arbitrary: fc.record({ ms: fc.nat(5000) }) },
  );

  await fc.assert(
    fc.asyncProperty(limits, steps(step), async (provider, plan) => {
      await gate.reset({ provider });
      const buckets = Object.keys(charge({}))
        .filter((dimension) => provider[`${dimension}_per_minute`])
        .map((dimension) => [dimension, new Bucket(provider[`${dimension}_per_minute`], provider.burst_seconds)]);
      const open = [];

      for (const { admit, settle, which, ms } of [{ admit: { input: 0, output: 0 } }, ...plan]) {
        if (admit) {
          const need = charge(admit);
          const waitMs = Math.max(...buckets.map(([dimension, bucket]) => bucket.msUntil(need[dimension])));
          const goes = waitMs === 0 && open.length < (provider.max_in_flight ?? Infinity);
          const admission = await gate.admit('a', admit);
          expect(admission.kind).toBe(goes ? 'go' : 'wait');
          if (waitMs > 20) expect(Math.abs(admission.ms - waitMs)).toBeLessThan(1.01);
          if (goes) open.push({ ...admission, need });
          if (goes) for (const [dimension, bucket] of buckets) bucket.take(need[dimension]);
        } else if (settle && open.length > 0) {
          const [call] = open.splice(which % open.length, 1);
          const counted = charge(settle);
          await gate.settle(call, { bill: { counted } });
          for (const [dimension, bucket] of buckets) bucket.correct(call.need[dimension] - counted[dimension]);
        } else if (ms) {
          await gate.advance(ms);
          for (const [, bucket] of buckets) bucket.refill(ms);
        }

        const pool = await gate.pool();
        expect(pool.in_flight).toBe(open.length);
        expect(Object.values(pool.buckets).map(({ level }) => level)).toEqual(
          buckets.map(([, bucket]) => expect.closeTo(Math.min(bucket.level, bucket.capacity), 4)),
        );
      }
    }),
    RUNS,
  );
});

test('no budget is passed however calls interleave or end, and every hold returns', async () => {
  const gate = await startScriptedGate();
  const budget = fc.record({ tokens: perMinute(0, 20_000), nano_usd: perMinute(0, 80_000_000) });
  const price = fc.record({ input: fc.double({ min: 0, max: 5000, noNaN: true }), output: fc.nat(20_000) });
  const share = fc.integer({ min: 0, max: 100 }).map((percent) => percent / 100);
  const worker = fc.constantFrom('w1', 'w2');
  const step = fc.oneof(
    { weight: 6, arbitrary: fc.record({ job: fc.constantFrom('a', 'b', 'c'), input: fc.nat(3000), worker }) },
    { weight: 4, arbitrary: fc.record({ ends: fc.constantFrom('whole', 'cut'), which: fc.nat() }) },
    { weight: 1, arbitrary: fc.record({ kill: worker }) },
  );
  const fieldsOf = ({ tokens, nano_usd }) =>
    JSON.parse(JSON.stringify({ budget_tokens: tokens, budget_nano_usd: nano_usd }));

  await fc.assert(
    fc.asyncProperty(
      fc.record({ job: budget, batch: budget, day: budget }),
      price,
      share,
      steps(step),
      async (budgets, prices, used, plan) => {
        const { tokens, nano_usd } = budgets.day;
        await gate.reset({
          provider: { requests_per_minute: 1e6, burst_seconds: 60 },
          daily_budget_tokens: tokens,
          daily_budget_usd: nano_usd && nano_usd / 1e9,
        });
        await gate.client.hset('sluice:batch:x', { state: 'running', ...fieldsOf(budgets.batch) });
        const costOf = (input, output) => Math.round(input * prices.input + output * prices.output);
        // What the provider may charge: the worst case, for any call that has not reported in full.
        const admitted = [];
        let open = [];

        for (const { job, input, worker: owner, ends, which, kill } of plan) {
          if (job) {
            const record = { batch_id: 'x', ...fieldsOf(budgets.job) };
            const admission = await gate.admit(job, { input, worker: owner, price: prices, record });
            if (admission.kind === 'held') expect(open).not.toEqual([]);
            if (admission.kind !== 'go') continue;
            expect(admission.cap).toBeGreaterThanOrEqual(100);
            const call = { ...admission, job, input, output: admission.cap };
            admitted.push(call);
            open.push(call);
          } else if (kill) {
            await gate.reap(kill);
            open = open.filter((call) => call.worker !== kill);
          } else if (open.length > 0) {
            const [call] = open.splice(which % open.length, 1);
            const told = { input: Math.floor(call.input * used), output: Math.floor(call.cap * used) };
            const reported = { input_tokens: told.input, output_tokens: told.output };
            const bill = { tokens: reported, nano_usd: costOf(told.input, told.output), is_incomplete: ends === 'cut' };
            await gate.settle(call, { bill });
            if (ends === 'whole') Object.assign(call, told);
          }

          const ofJobs = ['a', 'b', 'c'].map((id) => [budgets.job, admitted.filter((call) => call.job === id)]);
          for (const [limit, calls] of [[budgets.batch, admitted], [budgets.day, admitted], ...ofJobs]) {
            const sum = (amount) => calls.reduce((total, call) => total + amount(call.input, call.output), 0);
            expect(sum((read, written) => read + written)).toBeLessThanOrEqual(limit.tokens ?? Infinity);
            expect(sum(costOf)).toBeLessThanOrEqual(limit.nano_usd ?? Infinity);
          }
        }

        await Promise.all([gate.reap('w1'), gate.reap('w2')]);
        for (const account of ['job:a', 'job:b', 'job:c', 'batch:x', `day:${DAY}`]) {
          const holds = await gate.client.hmget(`sluice:${account}`, 'held_tokens', 'held_nano_usd');
          expect(holds.map(Number)).toEqual([0, 0]);
        }
        expect((await gate.pool()).in_flight).toBe(0);
      },
    ),
    RUNS,
  );
});
