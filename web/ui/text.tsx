import './text.css';
import { useMemo, useState } from 'react';
import { counted, printable } from '../lib/format.ts';

const PREVIEW = { lines: 12, length: 1500 };
/** Longer text is noticeably slow to lay out. */
const MAX_LENGTH = 100_100;

/** Renders untrusted text of any length, such as the output of an agent or a command. */
export function Text({ text, mono }: { text: string; mono?: boolean }) {
  const [isOpen, setOpen] = useState(false);
  const all = useMemo(() => printable(text.slice(0, MAX_LENGTH)).trimEnd(), [text]);
  const start = all.slice(0, PREVIEW.length).split('\n', PREVIEW.lines).join('\n');
  const isLong = start.length < all.length;

  return (
    <div className="text">
      {mono ? <pre>{isOpen ? all : start}</pre> : <p dir="auto">{isOpen ? all : start}</p>}
      {isOpen && text.length > MAX_LENGTH && (
        <p className="muted">… and {counted(text.length - MAX_LENGTH, 'more character')}</p>
      )}
      {isLong && (
        <button type="button" className="more" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Show less' : 'Show more'}
        </button>
      )}
    </div>
  );
}

/** Renders one of Sluice's own messages, in which backticks mark code. */
export const Message = ({ text }: { text: string }) =>
  printable(text)
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 === 0 ? part : <code key={index}>{part}</code>));
