import { type ComponentProps, useState } from 'react';
import { NumberField, numberIn } from '../ui/action.tsx';

type Props = Omit<ComponentProps<typeof NumberField>, 'name' | 'value'> & { name: string; value?: number | null };

const INITIAL_SUFFIX = ':initial';

/** A field for a limit that others may change too. It remembers the value that it was opened with. */
export function LimitField({ value, ...field }: Props) {
  const [initial] = useState(value ?? '');
  return (
    <>
      <NumberField {...field} defaultValue={initial} />
      <input type="hidden" name={field.name + INITIAL_SUFFIX} value={initial} />
    </>
  );
}

/** Returns only the limits that the user has edited, so that saving cannot undo a change made since the form opened. */
export function editedLimits(form: FormData): Record<string, number | null> {
  const edited = [...form.keys()].filter(
    (name) => form.has(name + INITIAL_SUFFIX) && numberIn(form, name) !== numberIn(form, name + INITIAL_SUFFIX),
  );
  return Object.fromEntries(edited.map((name) => [name, numberIn(form, name)]));
}
