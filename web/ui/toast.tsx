import './toast.css';
import { signal, useSignal } from '../lib/signal.ts';

const SHOWN_MS = 5000;
const toast = signal('');
let timer: ReturnType<typeof setTimeout> | undefined;

/** Shows a confirmation message, which screen readers also announce. */
export function announce(text: string): void {
  clearTimeout(timer);
  toast.set(text);
  timer = setTimeout(() => toast.set(''), SHOWN_MS);
}

export function Toast() {
  const text = useSignal(toast);
  return <div aria-live="polite">{text && <p className="toast">{text}</p>}</div>;
}
