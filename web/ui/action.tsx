import './action.css';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import { type ComponentProps, type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { createPortal } from 'react-dom';
import { Callout } from './callout.tsx';
import { Message } from './text.tsx';
import { announce } from './toast.tsx';

interface Props {
  label: string;
  /** Does it, and says what was done. */
  run: (form: FormData) => Promise<string>;
  /** Makes it ask first, with `children` as the consequences or the form. */
  question?: string;
  /** The answer that goes ahead. */
  verb?: string;
  destructive?: boolean;
  children?: ReactNode;
}

/** A button that changes something. A refusal is shown in the API's own words. */
export function Action({ label, run, question, verb = label, destructive, children }: Props) {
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
  const go = (form = new FormData()): void => (isPending ? undefined : mutate(form));

  return (
    <>
      <button type="button" aria-disabled={isPending} onClick={() => (question ? (reset(), setOpen(true)) : go())}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={question ?? label} onClose={() => setOpen(false)}>
          <form className="stack" onSubmit={(event) => (event.preventDefault(), go(new FormData(event.currentTarget)))}>
            {children}
            {error && (
              <Callout tone="red" role="alert">
                <Message text={error.message} />
              </Callout>
            )}
            {/* The way out comes first, so that it has the focus and a stray Enter does no harm. */}
            <footer className="row">
              <button type="button" onClick={() => setOpen(false)}>
                Go back
              </button>
              <button type="submit" className={destructive ? 'danger' : 'primary'} aria-disabled={isPending}>
                {verb}
              </button>
            </footer>
          </form>
        </Dialog>
      )}
    </>
  );
}

/** The browser keeps the focus inside it, and closes it on Escape. It lives outside its row, since one that moves stops being modal. */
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
