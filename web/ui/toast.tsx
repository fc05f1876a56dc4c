import './toast.css';
import { signal, useSignal } from '../lib/signal.ts';
import { Message } from './text.tsx';

const MIN_SHOWN_MS = 5000;
const READING_MS_PER_CHARACTER = 60;
const toast = signal('');
let timer: ReturnType<typeof setTimeout> | undefined;

/** Shows a confirmation message, which screen readers also announce. */
export function announce(text: string): void {
  clearTimeout(timer);
  toast.set(text);
  timer = setTimeout(() => toast.set(''), Math.max(MIN_SHOWN_MS, READING_MS_PER_CHARACTER * text.length));
}

export function Toast() {
  const text = useSignal(toast);
  return (
    <div aria-live="polite">
      {text && (
        <p className="toast">
          <Message text={text} />
        </p>
      )}
    </div>
  );
}
