import './action.css';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import { type ComponentProps, type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { createPortal } from 'react-dom';
import { hasStatus } from '../api/http.ts';
import { isSilent } from '../api/liveness.ts';
import { useSignal } from '../lib/signal.ts';
import { Callout } from './callout.tsx';
import { Message } from './text.tsx';
import { announce } from './toast.tsx';

interface Props {
  label: string;
  /** Performs the action, and returns a message for the toast. */
  run: (form: FormData) => Promise<string>;
  /** If set, a confirmation dialog opens first, with `children` as its text or form. */
  question?: string;
  /** The label of the confirm button. */
  confirmLabel?: string;
  destructive?: boolean;
  children?: ReactNode;
}

export const STILL_WAITING = 'Your request was sent, and may still be applied.';
const IN_DOUBT = 'Your request may or may not have been applied, so check before you repeat it.';

/** A request whose answer was lost, on its way from Redis or from the daemon, has not necessarily failed. */
const isInDoubt = (error: Error): boolean => hasStatus(error, 503);
const describe = (error: Error): string => (isInDoubt(error) ? `${error.message} ${IN_DOUBT}` : error.message);

/** A button that runs a mutation, and shows its progress. A failure shows the API's error message. */
export function Action({ label, run, question, confirmLabel = label, destructive, children }: Props) {
  const cache = useQueryClient();
  const [isOpen, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const {
    mutate,
    isPending,
    error,
    reset,
    context: pressed,
  } = useMutation({
    mutationFn: run,
    // A label such as "Pause" may have become "Resume" by the time that an error is shown.
    onMutate: () => label,
    onError(failure, _form, name) {
      // A live update may have removed the button, and its dialog with it.
      if (button.current) setOpen(true);
      else announce(`${name}: ${describe(failure)}`);
      void cache.invalidateQueries();
    },
    onSuccess(done) {
      setOpen(false);
      announce(done);
      void cache.invalidateQueries();
    },
  });
  const submit = (form = new FormData()): void => (isPending ? undefined : mutate(form));
  const open = (): void => {
    if (!isPending) reset();
    setOpen(true);
  };
  const progress = { 'aria-disabled': isPending, 'aria-busy': isPending };

  return (
    <>
      <button type="button" ref={button} {...progress} onClick={question ? open : () => submit()}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={question ?? pressed ?? label} onClose={() => setOpen(false)}>
          <form
            className="stack"
            onSubmit={(event) => (event.preventDefault(), submit(new FormData(event.currentTarget)))}
          >
            {children}
            {error && (
              <Callout tone={isInDoubt(error) ? 'amber' : 'red'} role="alert">
                <Message text={describe(error)} />
              </Callout>
            )}
            {isPending && <Waiting />}
            {/* The cancel button comes first, so that it has the focus and an accidental Enter is harmless. */}
            <footer className="row">
              <button type="button" onClick={() => setOpen(false)}>
                {question && !isPending ? 'Go back' : 'Close'}
              </button>
              {question && (
                <button type="submit" className={destructive ? 'danger' : 'primary'} {...progress}>
                  {confirmLabel}
                </button>
              )}
            </footer>
          </form>
        </Dialog>
      )}
    </>
  );
}

const Waiting = () => (
  <div role="status">
    {useSignal(isSilent) ? (
      <Callout tone="amber">Sluice is not answering. {STILL_WAITING}</Callout>
    ) : (
      <p className="muted small">Waiting for Sluice…</p>
    )}
  </div>
);

/**
 * A modal dialog: the browser traps the focus and closes it on Escape. It is rendered in a portal, because a dialog
 * stops being modal if its table row moves.
 */
function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ReactNode }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => opener?.focus({ preventScroll: true });
  }, []);
  return createPortal(
    // `close` comes a frame after Escape, and would shut a dialog that has been opened again. `cancel` comes at once.
    <dialog ref={dialog} aria-labelledby={id} onCancel={onClose} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>,
    document.body,
  );
}

export const Field = ({ name, children }: { name: string; children: ReactNode }) => (
  <label className="field">
    {name}
    {children}
  </label>
);

export const Checkbox = ({ label, ...input }: { label: string } & ComponentProps<'input'>) => (
  <label className="checkbox">
    <input type="checkbox" {...input} />
    {label}
  </label>
);

export const NumberField = ({ label, ...input }: { label: string } & ComponentProps<'input'>) => (
  <Field name={label}>
    <input type="number" min={input.step ? 0 : 1} {...input} />
  </Field>
);

/** Null if the field was left empty. */
export const numberIn = (form: FormData, name: string): number | null =>
  form.get(name) ? Number(form.get(name)) : null;
