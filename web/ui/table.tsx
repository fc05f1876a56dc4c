import './table.css';
import type { ReactNode } from 'react';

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

/** A table to place inside a card. It scrolls horizontally on a narrow screen. */
export const Table = <Item,>({ items, keyOf, columns }: Props<Item>) => (
  <div className="table bleed">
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
              <td key={name} className={kind}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);
