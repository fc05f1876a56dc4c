import { useMutation, useQuery, useQueryClient } from '@tanstack/react-query';
import { useEffect, useMemo, useRef, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { formatUpdateCounts } from '../../../../src/client/batch-wording.ts';
import { batchPath, call, hasStatus } from '../../../api/http.ts';
import { submissionQuery } from '../../../api/queries.ts';
import type { Batch, BatchInput, Submission, UpdatePlan } from '../../../api/types.ts';
import { withParams } from '../../../lib/url.ts';
import { NumberField } from '../../../ui/action.tsx';
import { Card } from '../../../ui/card.tsx';
import { Load } from '../../../ui/load.tsx';
import { announce } from '../../../ui/toast.tsx';
import { failuresUrl } from '../links.ts';
import { ErrorAlert, Warnings } from '../notices.tsx';
import { useDraft } from './draft.ts';
import { PromptEditor } from './prompt-editor.tsx';
import { editedFieldsOf, textsOf, withEdits } from './prompt-texts.ts';
import { UpdatePreview } from './update-preview.tsx';

interface Props {
  batch: Batch;
  deadKeys: (string | null)[];
}

/** Edits the batch's prompts, previews the update, and applies exactly what was previewed. */
export function Correction(props: Props) {
  const query = useQuery(submissionQuery(props.batch.id));
  // The link that opens the editor goes away, and may be far above it.
  const top = useRef<HTMLDivElement>(null);
  useEffect(() => top.current?.focus(), []);

  return (
    <div className="correction" ref={top} tabIndex={-1}>
      <Card
        title="Correct the prompt"
        extra={
          <Link href={failuresUrl(props.batch)} replace>
            Close
          </Link>
        }
      >
        {query.error && hasStatus(query.error, 409) ? (
          <Warnings of={[query.error.message]} />
        ) : (
          <Load query={query}>
            {(submission) => <CorrectionForm {...props} submission={submission} reload={query.refetch} />}
          </Load>
        )}
      </Card>
    </div>
  );
}

interface FormProps extends Props {
  submission: Submission;
  reload: () => Promise<unknown>;
}

function CorrectionForm({ batch, deadKeys, submission, reload }: FormProps) {
  const [cache, [, navigate]] = [useQueryClient(), useLocation()];
  const texts = useMemo(() => textsOf(submission.batch), [submission]);
  const [edits, setEdits] = useDraft(batch.id);
  const editedFields = editedFieldsOf(texts, edits);
  const isInCanary = batch.canary !== undefined && (batch.estimate !== undefined || batch.waiting.paused !== undefined);
  const [canary, setCanary] = useState(isInCanary ? `${batch.canary}` : '');

  const put = <Result,>(body: BatchInput, params: Record<string, string>) =>
    call<Result>('PUT', withParams(batchPath(batch.id), { ...params, if_revision: `${submission.revision}` }), {
      body,
    });
  const preview = useMutation({
    mutationFn: async (body: BatchInput) => ({ body, plan: await put<UpdatePlan>(body, { dry_run: 'true' }) }),
  });
  const apply = useMutation({
    mutationFn: ({ body, plan }: { body: BatchInput; plan: UpdatePlan }) =>
      put<Batch>(body, { if_digest: plan.digest }),
    onSuccess({ last_update }) {
      announce(`Updated: ${formatUpdateCounts((outcome) => last_update?.[outcome] ?? 0)}`);
      setEdits(new Map());
      navigate(failuresUrl(batch), { replace: true });
      void cache.invalidateQueries();
    },
  });

  function dropPreview(): void {
    preview.reset();
    if (!apply.isPending) apply.reset();
  }
  const error = apply.error ?? preview.error;
  const isStale = hasStatus(error, 409);
  const previewed = isStale ? undefined : preview.data;
  const isPending = preview.isPending || apply.isPending;
  function proceed(): void {
    if (isStale) void reload().then(dropPreview);
    else if (previewed) apply.mutate(previewed);
    else preview.mutate({ ...withEdits(submission.batch, edits), canary: canary ? Number(canary) : undefined });
  }

  return (
    <div className="stack">
      <PromptEditor
        texts={texts}
        edits={edits}
        deadKeys={deadKeys}
        onEdit={(more) => (setEdits(new Map([...edits, ...more])), dropPreview())}
      />
      <NumberField
        label="Next canary: pause again after this many jobs"
        placeholder="None: run the rest"
        value={canary}
        onChange={({ target }) => (setCanary(target.value), dropPreview())}
      />
      <div role="status">
        {previewed && (
          <UpdatePreview
            batch={batch}
            plan={previewed.plan}
            canary={previewed.body.canary}
            editedFields={editedFields}
          />
        )}
      </div>
      <ErrorAlert message={error?.message} />
      <footer className="row">
        {/* One button takes each step, so that it keeps the focus. A double click takes only the first. */}
        <button
          type="button"
          className="primary"
          aria-disabled={isPending}
          onClick={({ detail: clicks }) => isPending || clicks > 1 || proceed()}
        >
          {isStale ? 'Read the batch again' : previewed ? 'Apply the correction' : 'Preview the correction'}
        </button>
        {edits.size > 0 && (
          <button type="button" onClick={() => (setEdits(new Map()), dropPreview())}>
            Discard the edits
          </button>
        )}
        <span className="muted small">
          {isStale
            ? 'Your edits stay, unless someone has changed the same text.'
            : !previewed && 'A preview changes nothing.'}
        </span>
      </footer>
    </div>
  );
}
