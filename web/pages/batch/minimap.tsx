import { type PointerEvent, useEffect, useRef } from 'react';
import type { TimelineRow } from '../../api/types.ts';
import { duration, whole } from '../../lib/format.ts';
import { useSignal } from '../../lib/signal.ts';
import { colourOf, scheme } from '../../lib/theme.ts';
import { STANDINGS, type Tone } from '../../lib/tones.ts';
import { useWidth } from '../../lib/use-width.ts';
import { shareOf } from './time-axis.ts';

const HEIGHT = 120;

/** There may be far more rows than lines of pixels. Each line shows one row, but no dead job goes unmarked. */
function draw(canvas: HTMLCanvasElement, rows: TimelineRow[], age: number): void {
  const { width, height } = canvas;
  const pen = canvas.getContext('2d');
  const colours: Partial<Record<Tone, string>> = {};
  const xOf = (time: number | null): number => width * shareOf(time, { from: 0, to: age });
  const fill = (tone: Tone, ...box: [x: number, y: number, width: number, height: number]): void => {
    if (!pen) return;
    pen.fillStyle = colours[tone] ??= colourOf(tone);
    pen.fillRect(...box);
  };

  pen?.clearRect(0, 0, width, height);
  for (let y = 0; y < height; y++) {
    for (const { doing, from_ms, to_ms } of rows[Math.floor((y * rows.length) / height)]?.segments ?? []) {
      const least = doing === 'running' ? 2 * devicePixelRatio : 0;
      fill(STANDINGS[doing].tone, xOf(from_ms), y, Math.max(least, xOf(to_ms) - xOf(from_ms)), 1);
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

/** The whole batch at a glance. It is only a shortcut for a pointer: the lanes say the same. */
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
    <div className="minimap lane" aria-hidden>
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
