import { useState } from 'react';
import { counted, label, oneLine, whole } from '../../../lib/format.ts';
import { Field } from '../../../ui/action.tsx';
import { announce } from '../../../ui/toast.tsx';
import { type Edits, type PromptText, replacementsIn } from './prompt-texts.ts';

const JOB_TEXTS_SHOWN = 3;

interface Props {
  texts: PromptText[];
  edits: Edits;
  /** Adds these edits to the earlier ones. */
  onEdit: (edits: Edits) => void;
  deadKeys: (string | null)[];
}

function nameOf({ source, field, owners }: PromptText): string {
  if (source === 'defaults') return field === 'prompt' ? 'Default prompt' : 'Instructions, placed before each prompt';
  const others = owners.length > 1 ? ` and ${whole(owners.length - 1)} more` : '';
  return `${label(field)} ${source === 'job' ? 'of' : 'for'} ${oneLine(owners[0] ?? '', 80)}${others}`;
}

/** Edits the texts that jobs share, and those of listed jobs, of which there may be thousands. */
export function PromptEditor(props: Props) {
  const ofJobs = props.texts.filter(({ source }) => source === 'job');
  if (ofJobs.length <= JOB_TEXTS_SHOWN) return <TextFields {...props} />;
  return (
    <>
      <TextFields {...props} texts={props.texts.filter(({ source }) => source !== 'job')} />
      <Replace {...props} />
      <JobTexts {...props} texts={ofJobs} />
    </>
  );
}

const TextFields = ({ texts, edits, onEdit }: Props) =>
  texts.map((text) => (
    <Field key={text.id} name={nameOf(text)}>
      <textarea
        rows={4}
        dir="auto"
        value={edits.get(text.id) ?? text.text}
        onChange={({ target }) => onEdit(new Map([[text.id, target.value]]))}
      />
    </Field>
  ));

function Replace({ texts, edits, onEdit }: Props) {
  const [[find, setFind], [replacement, setReplacement]] = [useState(''), useState('')];
  function replace(): void {
    const replaced = replacementsIn(texts, edits, find, replacement);
    onEdit(replaced);
    announce(replaced.size > 0 ? `Replaced it in ${counted(replaced.size, 'text')}` : 'No prompt has that text');
  }
  return (
    <div className="row replace divided">
      <Field name="In every prompt, replace">
        <input value={find} onChange={({ target }) => setFind(target.value)} />
      </Field>
      <Field name="With">
        <input value={replacement} onChange={({ target }) => setReplacement(target.value)} />
      </Field>
      <button type="button" onClick={replace}>
        Replace all
      </button>
    </div>
  );
}

function JobTexts(props: Props) {
  const [search, setSearch] = useState('');
  // The order is fixed when the first failures are known, so that no field goes away while it is being edited.
  const [dead, setDead] = useState(new Set(props.deadKeys));
  if (dead.size === 0 && props.deadKeys.length > 0 && props.edits.size === 0) setDead(new Set(props.deadKeys));

  const wanted = search.trim().toLowerCase();
  const isDead = ({ owners }: PromptText): boolean => owners.some((key) => dead.has(key));
  const found = props.texts.filter(({ owners, text }) =>
    [...owners, text].some((part) => part.toLowerCase().includes(wanted)),
  );
  const shown = [...found.filter(isDead), ...found.filter((text) => !isDead(text))].slice(0, JOB_TEXTS_SHOWN);
  return (
    <div className="stack divided">
      <Field name="Find a job’s prompt, by its key or its text">
        <input type="search" value={search} onChange={({ target }) => setSearch(target.value)} />
      </Field>
      <TextFields {...props} texts={shown} />
      <p className="muted small">
        Showing {shown.length} of {counted(found.length, 'text')}
        {dead.size > 0 && ', with those of dead jobs first'}.
      </p>
    </div>
  );
}
