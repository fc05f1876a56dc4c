import './snippet.css';
import { useRef } from 'react';
import { announce } from '../ui/toast.tsx';

/** Text to paste elsewhere, with a button that copies it. `name` completes "Copy …". */
export function Snippet({ name, text }: { name: string; text: string }) {
  const block = useRef<HTMLPreElement>(null);

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      announce(`Copied ${name}`);
    } catch {
      // A page that comes from another machine over plain HTTP has no clipboard.
      if (block.current) getSelection()?.selectAllChildren(block.current);
      announce('The browser does not let this page copy. The text is selected for you to copy');
    }
  }

  return (
    <div className="snippet">
      <pre ref={block}>{text}</pre>
      <button type="button" aria-label={`Copy ${name}`} onClick={() => void copy()}>
        Copy
      </button>
    </div>
  );
}
