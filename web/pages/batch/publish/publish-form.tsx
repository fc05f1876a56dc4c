import './publish-form.css';
import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { countParts } from '../../../../src/client/batch-wording.ts';
import { batchPath, call } from '../../../api/http.ts';
import type { Batch, PublicationPlan, PublishOptions, PublishRequest } from '../../../api/types.ts';
import { oneLine } from '../../../lib/format.ts';
import { Action, Checkbox, Field, NumberField } from '../../../ui/action.tsx';
import { Card } from '../../../ui/card.tsx';
import { Message } from '../../../ui/text.tsx';
import { ErrorAlert, Warnings } from '../notices.tsx';
import { Parts } from './parts.tsx';

/** Leaves out what is empty, and what applies only to pull requests if none is opened. */
function requestOf({ project, draft, ...fields }: PublishRequest): PublishRequest {
  const entries = Object.entries({ ...fields, ...(fields.forge && { project, draft }) });
  const trimmed = entries.map(([name, value]) => [name, typeof value === 'string' ? value.trim() : value]);
  return Object.fromEntries(trimmed.filter(([, value]) => value || value === 0)) as PublishRequest;
}

/** Says what publishing does to the outside world. */
function effectOf({ remote, forge, project, draft }: PublishRequest): string {
  const push = `This pushes a branch for each part to ${remote ? `\`${oneLine(remote, 200)}\`` : 'the batch’s own repository'}`;
  if (!forge) return `${push}. It opens no pull request.`;
  const place = `\`${oneLine(forge, 200)}\`${project ? `, in \`${oneLine(project, 200)}\`` : ''}`;
  return `${push}, and opens a ${draft ? 'draft ' : ''}pull request for each on ${place}, where other people will see them.`;
}

const NEW_SPLIT = 'The split has changed, so this closes the open pull requests of parts that are no longer in it.';

export function PublishForm({ batch, forges, last_request }: { batch: Batch } & PublishOptions) {
  const [fields, setFields] = useState(last_request ?? {});
  const request = requestOf(fields);
  const path = `${batchPath(batch.id)}/publish`;
  const preview = useMutation({
    mutationFn: () => call<PublicationPlan>('POST', `${path}?dry_run=true`, { body: request }),
  });
  async function publish(): Promise<string> {
    await call('POST', path, { body: request });
    preview.reset();
    return 'Started to publish';
  }

  const hasOpenPulls = batch.publication?.parts.some(({ state }) => state === 'open');
  const isNewSplit = request.split_by !== last_request?.split_by || request.max_files !== last_request?.max_files;
  const effect = <Message text={effectOf(request)} />;

  return (
    <Card title={batch.publication ? 'Publish again' : 'Publish the branch'}>
      <Fields
        fields={fields}
        forges={forges}
        onChange={(change) => (setFields({ ...fields, ...change }), preview.reset())}
      />
      <p>{effect}</p>
      <div className="row">
        <button type="button" aria-disabled={preview.isPending} onClick={() => preview.isPending || preview.mutate()}>
          Preview the parts
        </button>
        <Action
          label={request.forge ? 'Push and open pull requests' : 'Push the branches'}
          question={request.forge ? 'Push the parts, and open pull requests?' : 'Push the parts?'}
          run={publish}
        >
          <p>{effect}</p>
          <Warnings of={hasOpenPulls && isNewSplit ? [NEW_SPLIT] : []} />
        </Action>
      </div>
      <ErrorAlert message={preview.error?.message} />
      {preview.data && (
        <section className="stack tight" aria-label="Preview">
          <p role="status">
            <strong>Preview: {countParts(preview.data)}.</strong> Nothing was pushed or opened.
          </p>
          <Parts batchId={batch.id} plan={preview.data} />
        </section>
      )}
    </Card>
  );
}

interface FieldsProps {
  fields: PublishRequest;
  forges: string[];
  onChange: (change: PublishRequest) => void;
}

function Fields({ fields, forges, onChange }: FieldsProps) {
  const text = (name: 'split_by' | 'remote' | 'forge' | 'project' | 'base') => ({
    value: fields[name] ?? '',
    onChange: ({ target }: { target: { value: string } }) => onChange({ [name]: target.value }),
  });
  const checkbox = (name: 'squash' | 'draft', label: string) => (
    <Checkbox label={label} checked={!!fields[name]} onChange={({ target }) => onChange({ [name]: target.checked })} />
  );

  return (
    <>
      <div className="publish-fields">
        <Field name="Split by">
          <select {...text('split_by')}>
            <option value="">Size alone</option>
            <option value="directory">Top-level folder</option>
            <option value="owner">Code owners</option>
            <option value="none">Nothing: one part</option>
          </select>
        </Field>
        <NumberField
          label="Most files in a part"
          placeholder={fields.forge && fields.split_by !== 'none' ? 'As many as the forge shows' : 'No limit'}
          value={fields.max_files ?? ''}
          onChange={({ target }) => onChange({ max_files: target.value ? Number(target.value) : undefined })}
        />
        <Field name="Remote to push to">
          <input {...text('remote')} placeholder="The batch’s own repository" />
        </Field>
        <Field name="Forge for pull requests">
          <select {...text('forge')}>
            <option value="">None: only make branches</option>
            {[...new Set([...forges, ...(fields.forge ? [fields.forge] : [])])].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </Field>
        {fields.forge && (
          <>
            <Field name="Project">
              <input {...text('project')} placeholder="The path in the remote’s URL" />
            </Field>
            <Field name="Target branch">
              <input {...text('base')} placeholder="The last one, or the batch’s base" />
            </Field>
          </>
        )}
      </div>
      <div className="row publish-switches">
        {checkbox('squash', 'Squash each part into one commit')}
        {fields.forge && checkbox('draft', 'Open them as drafts')}
      </div>
      {forges.length === 0 && (
        <p className="muted small">
          <Message text="To open pull requests, add a `[forges.NAME]` table to sluice.toml and restart the daemon." />
        </p>
      )}
    </>
  );
}
