// The audit as one HTML page, with no script and no link to anything else.
import type { Audit } from '../../../audit/audit.ts';
import type { Subagent } from '../../../audit/subagents.ts';
import { counted, oneLine, timeSpan } from '../../../client/format.ts';
import { groupBy } from '../../../jobs/collections.ts';
import { advice, breakdown, CAUSE_LABELS, caveats, headline, mostRead } from './summary.ts';

const BATCH_NOTE = 'Some tasks never finished. Add `--batch unfinished.yaml` to write a batch file for them.';
const MAX_TIMELINES = 10;
const MAX_BARS = 5000;
const MAX_TABLE_ROWS = 200;
const WIDTH = 1000;
const MIN_BAR_WIDTH = 3;

const STYLE = `
:root { color-scheme: light dark; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { text-align: left; padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #8884; }
svg { width: 100%; background: #8881; }
figure { margin: 1.5rem 0; }
.completed { color: #2e8b6f; } .cut_off { color: #d4452f; } .repeat { color: #c98a00; } .empty, .running { color: #888; }
rect { fill: currentColor; }`;

/** Markup that is safe to insert as it is. */
class Html {
  readonly text: string;
  constructor(text: string) {
    this.text = text;
  }
}
type Content = Html | string | number | Content[];

function render(content: Content): string {
  if (Array.isArray(content)) return content.map(render).join('');
  return content instanceof Html
    ? content.text
    : `${content}`.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** A template that escapes every value, so that text from the logs stays text. */
const html = (parts: TemplateStringsArray, ...values: Content[]): Html =>
  new Html(String.raw({ raw: parts }, ...values.map(render)));

const list = (items: string[]): Html => html`<ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;

function table([headings = [], ...rows]: string[][]): Html {
  const body = rows.slice(0, MAX_TABLE_ROWS).map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`);
  const more = rows.length > MAX_TABLE_ROWS ? html`<p>${rows.length - MAX_TABLE_ROWS} more are in --json.</p>` : '';
  return html`<div class="scroll"><table><tr>${headings.map((cell) => html`<th>${cell}</th>`)}</tr>${body}</table></div>${more}`;
}

/** Draws a session's subagents, each in the first row that is free when it starts. */
function timeline(session: string, all: Subagent[]): Html {
  const subagents = all.slice(0, MAX_BARS);
  const from = subagents[0]?.start ?? 0;
  const ms = Math.max(1, ...subagents.map(({ end }) => end - from));
  const xOf = (at: number): number => Math.round(((at - from) / ms) * (WIDTH - MIN_BAR_WIDTH));
  const rowEnds: number[] = [];
  const bars = subagents.map(({ start, end, outcome, cause, isRepeat, transcript }) => {
    const [x, width] = [xOf(start), Math.max(MIN_BAR_WIDTH, xOf(end) - xOf(start))];
    const free = rowEnds.findIndex((rowEnd) => rowEnd < x);
    const row = free === -1 ? rowEnds.length : free;
    rowEnds[row] = x + width;
    const ending = cause ? `Stopped by ${CAUSE_LABELS[cause]}` : outcome;
    const title = `${oneLine(transcript.title, 120)}\n${ending}, ${timeSpan((end - start) / 1000)}${isRepeat ? ', a repeat' : ''}`;
    const colour = isRepeat && outcome === 'completed' ? 'repeat' : outcome;
    return html`<rect class="${colour}" x="${x}" y="${row * 8 + 2}" width="${width}" height="6"><title>${title}</title></rect>`;
  });
  const shown = all.length > MAX_BARS ? `, of which the first ${MAX_BARS} are drawn` : '';
  const caption = `Session ${session}: ${counted(all.length, 'subagent')}${shown}, over ${timeSpan(ms / 1000)} from ${new Date(from).toISOString()}`;
  return html`<figure><figcaption>${caption}</figcaption>
<svg viewBox="0 0 ${WIDTH} ${rowEnds.length * 8 + 2}" role="img" aria-label="${caption}">${bars}</svg></figure>`;
}

export function auditPage({ report, subagents }: Audit): string {
  const bySession = groupBy(
    subagents.filter(({ start }) => start > 0),
    ({ transcript }) => transcript.session,
  );
  const sessions = report.sessions.filter(({ name }) => bySession.has(name)).slice(0, MAX_TIMELINES);
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Subagent audit</title>
<style>${new Html(STYLE)}</style>
<h1>Subagent audit</h1>
<p>${counted(report.files, 'transcript')} of Claude Code${report.since ? `, counted from ${report.since}` : ''}.</p>
<table>${headline(report).map(([name, value]) => html`<tr><th>${name}</th><td>${value}</td></tr>`)}</table>
<h2>What to do</h2>${list([advice(report), ...(report.advice.unfinished_tasks > 0 ? [BATCH_NOTE] : [])])}
<h2>Timeline</h2>
<p>The sessions that wasted the most. Point at a bar for its task.
<span class="completed">■</span> completed <span class="repeat">■</span> completed as a repeat
<span class="cut_off">■</span> cut off <span class="empty">■</span> used nothing, or still running</p>
${sessions.map(({ name }) => timeline(name, bySession.get(name) ?? []))}
<h2>By project</h2>${table(breakdown('Project', report.projects))}
<h2>By session</h2>${table(breakdown('Session', report.sessions))}
<h2>By day</h2>${table(breakdown('Day', report.days.toReversed()))}
<h2>Files</h2>${table(mostRead(report.most_read_files))}
<h2>About these figures</h2>${list(caveats(report))}
</html>
`.text;
}
