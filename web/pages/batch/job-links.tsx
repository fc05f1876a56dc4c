import './job-links.css';
import { useState } from 'react';
import { Link } from 'wouter';
import { oneLine, whole } from '../../lib/format.ts';

const FIRST_SHOWN = 5;
const MORE_SHOWN = 100;

/** Links to the first few of any number of jobs, with a button that shows more. */
export function JobLinks({ ids, keys }: { ids: string[]; keys: (string | null)[] }) {
  const [shown, setShown] = useState(FIRST_SHOWN);
  const hidden = ids.length - shown;
  return (
    <ul className="job-links small">
      {ids.slice(0, shown).map((id, index) => (
        <li key={id}>
          <Link href={`/jobs/${id}`}>{oneLine(keys[index] ?? id, 300)}</Link>
        </li>
      ))}
      {hidden > 0 && (
        <li>
          <button type="button" className="quiet" onClick={() => setShown(shown + MORE_SHOWN)}>
            and {whole(hidden)} more
          </button>
        </li>
      )}
    </ul>
  );
}
