import './shell.css';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useRef } from 'react';
import { Link, useLocation } from 'wouter';
import { connection } from '../api/events.ts';
import { overviewQuery } from '../api/queries.ts';
import { signOut } from '../api/sign-in.ts';
import { compact, dateTime } from '../lib/format.ts';
import { useSignal } from '../lib/signal.ts';
import { theme } from '../lib/theme.ts';
import { Callout } from '../ui/callout.tsx';
import { Logo } from '../ui/logo.tsx';
import { Message } from '../ui/text.tsx';
import { Toast } from '../ui/toast.tsx';
import { ErrorBoundary } from './error-boundary.tsx';

const SECTIONS = {
  '/': 'Overview',
  '/batches': 'Batches',
  '/jobs': 'Jobs',
  '/dead-letters': 'Dead letters',
  '/schedules': 'Schedules',
  '/client-keys': 'Client keys',
  '/notifications': 'Notifications',
};

const CONNECTION_STYLES = {
  connecting: { tone: 'grey', text: 'Connecting' },
  live: { tone: 'green', text: 'Live' },
  lost: { tone: 'red', text: 'Reconnecting' },
};

/** The layout around every page: navigation, connection status and notices. */
export function Shell({ children }: { children: ReactNode }) {
  const [path] = useLocation();
  const { data: overview, failureReason } = useQuery(overviewQuery);
  const stream = useSignal(connection);
  const status = CONNECTION_STYLES[failureReason ? 'lost' : stream];
  const main = useFocusOnChange(path);

  return (
    <>
      <a className="skip button" href="#main" onClick={(event) => (event.preventDefault(), main.current?.focus())}>
        Skip to the content
      </a>
      {overview?.notice && <p className="notice">{overview.notice}</p>}
      <header className="top">
        <Logo />
        <Sections path={path} deadLetters={overview?.dead_letters ?? 0} />
        <span className="connection dot" role="status" data-tone={status.tone}>
          {status.text}
        </span>
        <ThemePicker />
        <button type="button" className="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        {failureReason && overview && (
          <Callout tone="red" role="alert">
            <Message text={failureReason.message} /> This page is as of {dateTime(overview.at)}, and will update
            automatically.
          </Callout>
        )}
        <ErrorBoundary key={path}>{children}</ErrorBoundary>
      </main>
      <Toast />
    </>
  );
}

/** Resets the focus and the scroll position on navigation, as a page load would. */
function useFocusOnChange(path: string) {
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);
  useEffect(() => {
    if (shown.current === path) return;
    shown.current = path;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);
  return main;
}

function Sections({ path, deadLetters }: { path: string; deadLetters: number }) {
  const current = `/${path.split('/')[1]}`;
  return (
    <nav aria-label="Sections">
      {Object.entries(SECTIONS).map(([href, name]) => (
        <Link key={href} href={href} aria-current={href === current && 'page'}>
          {name} {href === '/dead-letters' && deadLetters > 0 && <span className="count">{compact(deadLetters)}</span>}
        </Link>
      ))}
    </nav>
  );
}

function ThemePicker() {
  const chosen = useSignal(theme);
  return (
    <select
      className="quiet"
      aria-label="Theme"
      value={chosen ?? ''}
      onChange={({ target }) => theme.set(target.value || null)}
    >
      <option value="">Auto theme</option>
      <option value="light">Light theme</option>
      <option value="dark">Dark theme</option>
    </select>
  );
}
