import { EventEmitter } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { watchHeartbeats } from '../../src/daemon/heartbeat.ts';
import { LEASE_MS } from '../../workers/lease.ts';

test('a worker is frozen only once it is silent well past its lease, and a jump of the clock does not count', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [child, onFrozen] = [new EventEmitter(), vi.fn()];
  watchHeartbeats(child, onFrozen);

  vi.advanceTimersByTime(30_000);
  for (let beats = 0; beats < 20; beats++) {
    child.emit('message', 'heartbeat');
    vi.setSystemTime(Date.now() + 3_600_000);
    vi.advanceTimersByTime(1.5 * LEASE_MS);
  }
  expect(onFrozen).not.toHaveBeenCalled();
  vi.advanceTimersByTime(LEASE_MS);
  expect(onFrozen).toHaveBeenCalledOnce();
});
