import './shell.css';
import { useQuery, useQueryClient } from '@tanstack/react-query';
import { type ReactNode, useEffect, useLayoutEffect, useRef } from 'react';
import { Link, useLocation, useSearch } from 'wouter';
import { overviewQuery } from '../api/queries.ts';
import { signOut } from '../api/sign-in.ts';
import { compact } from '../lib/format.ts';
import { useSignal } from '../lib/signal.ts';
import { theme } from '../lib/theme.ts';
import { Logo } from '../ui/logo.tsx';
import { Toast } from '../ui/toast.tsx';
import { ConnectionStatus, OutageAlert } from './connection.tsx';
import { ErrorBoundary } from './error-boundary.tsx';
import { keepFocusIn } from './keep-focus.ts';
import { scrollAfterNavigation } from './scroll-positions.ts';

const SECTIONS = {
  '/': 'Overview',
  '/batches': 'Batches',
  '/jobs': 'Jobs',
  '/dead-letters': 'Dead letters',
  '/schedules': 'Schedules',
  '/client-keys': 'Client keys',
  '/notifications': 'Notifications',
};

/** The layout around every page: navigation, connection status and notices. */
export function Shell({ children }: { children: ReactNode }) {
  const [path] = useLocation();
  const { data: overview } = useQuery(overviewQuery);
  const main = useMain(path);

  return (
    <>
      <a className="skip button" href="#main" onClick={(event) => (event.preventDefault(), main.current?.focus())}>
        Skip to the content
      </a>
      {overview?.notice && <p className="notice">{overview.notice}</p>}
      <header className="top">
        <Logo />
        <Sections path={path} deadLetters={overview?.dead_letters ?? 0} />
        <ConnectionStatus />
        <ThemePicker />
        <button type="button" className="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <OutageAlert />
        <ErrorBoundary key={path}>{children}</ErrorBoundary>
      </main>
      <Toast />
    </>
  );
}

/** Manages the focus and the scroll position of the main element, as page loads would. */
function useMain(path: string) {
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);
  const [search, cache] = [useSearch(), useQueryClient()];
  useEffect(() => (main.current ? keepFocusIn(main.current) : undefined), []);
  // biome-ignore lint/correctness/useExhaustiveDependencies: Each change of the query string is a navigation too.
  useLayoutEffect(() => {
    const isSamePage = shown.current === path;
    shown.current = path;
    if (!isSamePage) main.current?.focus({ preventScroll: true });
    scrollAfterNavigation(isSamePage, () => cache.isFetching({ predicate: ({ state }) => !state.data }) > 0);
  }, [path, search, cache]);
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
