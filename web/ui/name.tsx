import './name.css';

/** A job's name on one line. Keys are mostly paths, so the folders are clipped before the file's name is. */
export function Name({ text }: { text: string }) {
  const cut = text.includes(' ') ? 0 : text.lastIndexOf('/') + 1;
  return (
    <span className="name" title={text} aria-label={text}>
      <span>{text.slice(0, cut)}</span>
      <span>{text.slice(cut)}</span>
    </span>
  );
}
