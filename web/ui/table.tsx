import './table.css';
import { type ReactNode, type RefObject, useLayoutEffect, useRef, useState } from 'react';
import { useWidth } from '../lib/use-width.ts';

export interface Column<Item> {
  name: string;
  cell: (item: Item) => ReactNode;
  /** `wide` columns share the remaining width, and clip their text. */
  kind?: 'wide' | 'number' | 'actions';
}

interface Props<Item> {
  items: Item[];
  keyOf: (item: Item) => string;
  columns: Column<Item>[];
}

/**
 * A table to place inside a card. Where its columns do not fit, each row becomes a block: the first cell is its title,
 * a wide cell takes a line, the other cells are labelled with their column's name, and the actions come last.
 */
export function Table<Item>({ items, keyOf, columns }: Props<Item>) {
  const frame = useRef<HTMLDivElement>(null);
  const isStacked = useIsTooNarrow(frame);
  return (
    <div className="table bleed" ref={frame} data-stacked={isStacked || undefined}>
      <table>
        <thead>
          <tr>
            {columns.map(({ name, kind }) => (
              <th key={name} className={kind}>
                {kind === 'actions' ? <span className="visually-hidden">{name}</span> : name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {columns.map(({ name, kind, cell }) => (
                <td key={name} className={kind} data-label={name}>
                  {cell(item)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Whether the frame is narrower than its content was when it last overflowed. */
function useIsTooNarrow(frame: RefObject<HTMLElement | null>): boolean {
  const [needed, setNeeded] = useState(0);
  const isTooNarrow = useWidth(frame) < needed;
  useLayoutEffect(() => {
    const { scrollWidth = 0, clientWidth = 0 } = frame.current ?? {};
    if (!isTooNarrow && scrollWidth > clientWidth) setNeeded(scrollWidth);
  });
  return isTooNarrow;
}
