import { type ReactNode, useEffect, useEffectEvent, useRef } from 'react';

const TEXT_INPUTS = 'input:not([type="checkbox"]), textarea, select';

/** Calls `act` when `key` is pressed, unless the user is typing or a dialog is open. */
export function useKey(key: string, act: (event: KeyboardEvent) => void): void {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    if (event.key !== key || event.ctrlKey || event.metaKey || event.altKey) return;
    if ((event.target as Element).matches(TEXT_INPUTS) || document.querySelector('dialog[open]')) return;
    // Otherwise the key would be typed into the dialog that it opens.
    event.preventDefault();
    act(event);
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKeyDown(event);
    document.addEventListener('keydown', listener);
    return () => document.removeEventListener('keydown', listener);
  }, []);
}

/** Shows a key on a button or link, and clicks that when the key is pressed. */
export function Shortcut({ press, children }: { press: string; children: ReactNode }) {
  const wrapper = useRef<HTMLSpanElement>(null);
  const control = () => wrapper.current?.querySelector<HTMLElement>('a, button');
  // A key that is held down would mark results as seen faster than anyone can look.
  useKey(press, ({ repeat }) => repeat || control()?.click());
  useEffect(() => control()?.setAttribute('aria-keyshortcuts', press));
  return (
    <span className="shortcut" ref={wrapper}>
      {children}
      <kbd aria-hidden>{press}</kbd>
    </span>
  );
}
