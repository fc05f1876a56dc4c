import './name.css';

/** A job's name on one line. Keys are mostly paths, so the outer folders are clipped first, and the file's name last. */
export function Name({ text }: { text: string }) {
  const cut = text.includes(' ') ? 0 : text.lastIndexOf('/') + 1;
  return (
    <span className="name" title={text} aria-label={text}>
      <span dir="rtl">
        <span dir="ltr">{text.slice(0, cut)}</span>
      </span>
      <span>{text.slice(cut)}</span>
    </span>
  );
}
