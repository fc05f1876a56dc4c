import { useSyncExternalStore } from 'react';

/** A value outside React that notifies its subscribers each time it is set. */
export interface Signal<Value> {
  get: () => Value;
  set: (value: Value) => void;
  subscribe: (listener: (value: Value) => void) => () => void;
}

export function signal<Value>(value: Value): Signal<Value> {
  const listeners = new Set<(value: Value) => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener(next);
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}

/**
 * A signal kept in `localStorage`, if the browser allows it, so that it survives reloads and is shared between tabs.
 */
export function storedSignal(key: string): Signal<string | null> {
  const stored = signal(withStorage(() => localStorage.getItem(key)) ?? null);
  addEventListener('storage', (event) => event.key === key && stored.set(event.newValue));
  return {
    ...stored,
    set(value) {
      withStorage(() => (value === null ? localStorage.removeItem(key) : localStorage.setItem(key, value)));
      stored.set(value);
    },
  };
}

/** A browser throws if its storage is turned off or full. */
export function withStorage<Result>(act: () => Result): Result | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}

export const useSignal = <Value>({ subscribe, get }: Signal<Value>): Value => useSyncExternalStore(subscribe, get);
