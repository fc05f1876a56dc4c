import './transcript.css';
import { useQuery } from '@tanstack/react-query';
import { memo, type ReactNode, useEffect, useRef } from 'react';
import { isObject, parseJson } from '../../../src/providers/json.ts';
import { conversationQuery } from '../../api/queries.ts';
import type { Job, MessagePart, ReadableEntry } from '../../api/types.ts';
import { label, oneLine } from '../../lib/format.ts';
import { Card, Facts } from '../../ui/card.tsx';
import { Empty, Load } from '../../ui/load.tsx';
import { Text } from '../../ui/text.tsx';

/** A reader who has scrolled to within this distance of the end counts as being at the end. */
const END_THRESHOLD_PX = 48;
const MAX_ARGUMENTS = 30;

export function Transcript({ job }: { job: Job }) {
  return (
    <Card>
      <Load query={useQuery(conversationQuery(job.id))}>
        {(pages) => {
          const entries = pages.flatMap(({ items }) => items);
          if (entries.length === 0) return <PromptOnly prompt={job.prompt} />;
          return (
            <Log followsEnd={job.ended_at === null} length={entries.length}>
              {entries.map((entry, index) => (
                <Entry key={index} entry={entry} isFirst={index === 0} />
              ))}
              {pages.at(-1)?.next_cursor && (
                <Empty title="The rest is too long for this page">
                  <code>sluice logs {job.id}</code> prints all of it.
                </Empty>
              )}
            </Log>
          );
        }}
      </Load>
    </Card>
  );
}

const PromptOnly = ({ prompt }: { prompt: string }) => (
  <>
    <MessagePartView kind="text" name="prompt" text={prompt} />
    <Empty title="No model call yet" />
  </>
);

/** While the job runs, keeps the end of the log in view as entries arrive, unless the reader has scrolled away. */
function Log({ followsEnd, length, children }: { followsEnd: boolean; length: number; children: ReactNode }) {
  const log = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(followsEnd);
  useEffect(() => {
    if (isAtEnd.current) log.current?.scrollTo({ top: log.current.scrollHeight });
  }, [length]);
  return (
    <div
      className="transcript bleed"
      ref={log}
      role="log"
      aria-label="Transcript"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < END_THRESHOLD_PX;
      }}
    >
      {children}
    </div>
  );
}

const Entry = memo(function Entry({ entry, isFirst }: { entry: ReadableEntry; isFirst: boolean }) {
  const { type, subagent, passages: parts } = entry;
  return (
    <div className="entry stack tight" data-type={type}>
      {type === 'start' && !isFirst && <p className="divider">A new conversation starts</p>}
      {subagent && <p className="muted small">Subagent {oneLine(subagent, 80)}</p>}
      {parts.map((part, index) => (
        <MessagePartView key={index} {...part} />
      ))}
    </div>
  );
});

function MessagePartView({ kind, name = '', text }: MessagePart) {
  if (name === 'system' && kind === 'text') {
    return (
      <details className="message-part">
        <summary>System prompt</summary>
        <Text text={text} />
      </details>
    );
  }
  const heading = {
    text: label(oneLine(name, 40)),
    tool_call: <code>{oneLine(name, 80)}</code>,
    tool_result: 'Result',
    tool_error: 'Error',
  }[kind];
  return (
    <section className="message-part" data-kind={kind}>
      <h3>{heading}</h3>
      {kind === 'tool_call' ? <Arguments json={text} /> : <Text text={text} mono={kind !== 'text'} />}
    </section>
  );
}

/** Lists a tool call's arguments by name, so that file content shows as lines and not as one JSON string. */
function Arguments({ json }: { json: string }) {
  const parsed = parseJson(json);
  if (!isObject(parsed) || Object.keys(parsed).length > MAX_ARGUMENTS) return <Text text={json} mono />;
  const shown = Object.entries(parsed).map(([name, value]) => [
    oneLine(name, 24),
    <Text key={name} text={typeof value === 'string' ? value : JSON.stringify(value, null, 2)} mono />,
  ]);
  return <Facts of={Object.fromEntries(shown)} />;
}
