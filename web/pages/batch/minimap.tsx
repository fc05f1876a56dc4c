import { type PointerEvent, useEffect, useRef } from 'react';
import type { TimelineRow } from '../../api/types.ts';
import { duration, whole } from '../../lib/format.ts';
import { useSignal } from '../../lib/signal.ts';
import { STATUS_STYLES, type Tone } from '../../lib/status-styles.ts';
import { colourOf, scheme } from '../../lib/theme.ts';
import { useWidth } from '../../lib/use-width.ts';
import { positionIn } from './time-axis.ts';

const HEIGHT = 120;

/** Rows may far outnumber pixel lines, so each line samples one row. Every dead job is marked regardless. */
function draw(canvas: HTMLCanvasElement, rows: TimelineRow[], age: number): void {
  const { width, height } = canvas;
  const context = canvas.getContext('2d');
  const colours: Partial<Record<Tone, string>> = {};
  const xOf = (time: number | null): number => width * positionIn(time, { from: 0, to: age });
  const fill = (tone: Tone, ...box: [x: number, y: number, width: number, height: number]): void => {
    if (!context) return;
    context.fillStyle = colours[tone] ??= colourOf(tone);
    context.fillRect(...box);
  };

  context?.clearRect(0, 0, width, height);
  for (let y = 0; y < height; y++) {
    for (const { doing, from_ms, to_ms } of rows[Math.floor((y * rows.length) / height)]?.segments ?? []) {
      const minWidth = doing === 'running' ? 2 * devicePixelRatio : 0;
      fill(STATUS_STYLES[doing].tone, xOf(from_ms), y, Math.max(minWidth, xOf(to_ms) - xOf(from_ms)), 1);
    }
  }
  const size = 4 * devicePixelRatio;
  for (const [index, { state, segments }] of rows.entries()) {
    if (state !== 'dead') continue;
    const [x, y] = [xOf(segments.at(-1)?.to_ms ?? 0), (index * height) / rows.length];
    fill('red', Math.min(x, width - size), Math.min(y, height - size), size, size);
  }
}

interface Props {
  rows: TimelineRow[];
  age: number;
  /** The rows in view. */
  first: number;
  last: number;
  onPick: (index: number) => void;
}

/** An overview of the whole batch. It is hidden from screen readers, because the rows hold the same information. */
export function Minimap({ rows, age, first, last, onPick }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [width, colours] = [useWidth(canvas), useSignal(scheme)];
  useEffect(() => {
    if (canvas.current) draw(canvas.current, rows, age);
  }, [rows, age, width, colours]);

  function pick({ buttons, clientY, currentTarget }: PointerEvent): void {
    if (buttons === 1)
      onPick(Math.floor(((clientY - currentTarget.getBoundingClientRect().top) / HEIGHT) * rows.length));
  }

  return (
    <div className="minimap timeline-row" aria-hidden>
      <p className="muted">
        All {whole(rows.length)} jobs, over {duration(age)}. Click to go to a row.
      </p>
      <div onPointerDown={pick} onPointerMove={pick}>
        <canvas
          ref={canvas}
          width={width * devicePixelRatio}
          height={HEIGHT * devicePixelRatio}
          style={{ height: HEIGHT }}
        />
        <span style={{ top: (HEIGHT * first) / rows.length, height: (HEIGHT * (last + 1 - first)) / rows.length }} />
      </div>
    </div>
  );
}
