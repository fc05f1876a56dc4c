import './action.css';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import { type ComponentProps, type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { createPortal } from 'react-dom';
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

/** A button that runs a mutation. A failure shows the API's error message. */
export function Action({ label, run, question, confirmLabel = label, destructive, children }: Props) {
  const cache = useQueryClient();
  const [isOpen, setOpen] = useState(false);
  const { mutate, isPending, error, reset } = useMutation({
    mutationFn: run,
    onError: () => setOpen(true),
    onSuccess(done) {
      setOpen(false);
      announce(done);
      void cache.invalidateQueries();
    },
  });
  const submit = (form = new FormData()): void => (isPending ? undefined : mutate(form));

  return (
    <>
      <button type="button" aria-disabled={isPending} onClick={() => (question ? (reset(), setOpen(true)) : submit())}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={question ?? label} onClose={() => setOpen(false)}>
          <form
            className="stack"
            onSubmit={(event) => (event.preventDefault(), submit(new FormData(event.currentTarget)))}
          >
            {children}
            {error && (
              <Callout tone="red" role="alert">
                <Message text={error.message} />
              </Callout>
            )}
            {/* The cancel button comes first, so that it has the focus and an accidental Enter is harmless. */}
            <footer className="row">
              <button type="button" onClick={() => setOpen(false)}>
                Go back
              </button>
              <button type="submit" className={destructive ? 'danger' : 'primary'} aria-disabled={isPending}>
                {confirmLabel}
              </button>
            </footer>
          </form>
        </Dialog>
      )}
    </>
  );
}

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
    return () => opener?.focus();
  }, []);
  return createPortal(
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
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

export const NumberField = ({ label, ...input }: { label: string } & ComponentProps<'input'>) => (
  <Field name={label}>
    <input type="number" min={input.step ? 0 : 1} {...input} />
  </Field>
);

/** Null if the field was left empty. */
export const numberIn = (form: FormData, name: string): number | null =>
  form.get(name) ? Number(form.get(name)) : null;
