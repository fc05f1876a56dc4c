import { withStorage } from '../lib/signal.ts';

/** How far the page and each scroller in it were scrolled, by `nameOf`. */
type Positions = Record<string, { top: number; left: number }>;

const STORAGE_KEY = 'sluice.scroll';
/** Browsers keep 50 to 100 entries of a tab's history. */
const MAX_ENTRIES = 100;
/** A list is measured and filled over a few frames after its data has arrived. */
const SETTLE_FRAMES = 10;
const USER_INPUTS = ['wheel', 'touchstart', 'pointerdown', 'keydown'];

/** By the id of a history entry. They are stored when the page is left, for a reload and for Back from another site. */
const entries = new Map<number, Positions>(
  withStorage(() => JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '[]') as [number, Positions][]),
);
let current: Positions = {};
let restoring: AbortController | undefined;

/** Names an element in a way that also finds it in a later rendering of the same page. */
function nameOf(element: Element): string {
  const selector = [element.localName, ...[...element.classList].map((name) => CSS.escape(name))].join('.');
  return `${[...document.querySelectorAll(selector)].indexOf(element)} ${selector}`;
}

function elementNamed(name: string): Element | undefined {
  const [index, selector = ''] = name.split(' ');
  return document.querySelectorAll(selector)[Number(index)];
}

const positionOf = (element?: Element) => ({ top: element?.scrollTop ?? 0, left: element?.scrollLeft ?? 0 });

function record({ target }: Event): void {
  if (restoring?.signal.aborted === false) return;
  const element = target instanceof Element ? target : document.documentElement;
  current[nameOf(element)] = positionOf(element);
}

// The browser restores only the page's position, and does so before the page's data has loaded.
history.scrollRestoration = 'manual';
addEventListener('scroll', record, { capture: true, passive: true });
addEventListener('pagehide', () =>
  withStorage(() => sessionStorage.setItem(STORAGE_KEY, JSON.stringify([...entries].slice(-MAX_ENTRIES)))),
);

/** Applies the current positions in each frame, until the page has loaded or the user takes over. */
function restore(isLoading: () => boolean): void {
  const run = new AbortController();
  restoring = run;
  for (const type of USER_INPUTS) addEventListener(type, () => run.abort(), { signal: run.signal, passive: true });
  const apply = (framesLeft: number): void => {
    if (run.signal.aborted) return;
    for (const [name, position] of Object.entries(current)) elementNamed(name)?.scrollTo(position);
    if (framesLeft === 0) run.abort();
    else requestAnimationFrame(() => apply(isLoading() ? SETTLE_FRAMES : framesLeft - 1));
  };
  apply(SETTLE_FRAMES);
}

/**
 * Call this when the URL has changed. An entry of the history that was shown before gets its positions back. A new
 * page starts at the top, and a new tab or filter on the same page stays where it is.
 */
export function scrollAfterNavigation(isSamePage: boolean, isLoading: () => boolean): void {
  restoring?.abort();
  const known = entries.get((history.state as { id: number } | null)?.id ?? -1);
  if (known) {
    current = known;
    if (Object.keys(known).length > 0) restore(isLoading);
    if (!(nameOf(document.documentElement) in known)) scrollTo(0, 0);
    return;
  }
  const id = Math.random();
  // They are read again, because a scroller that was replaced is back at its start without a scroll event.
  const kept = isSamePage ? Object.keys(current) : [];
  current = Object.fromEntries(kept.map((name) => [name, positionOf(elementNamed(name))]));
  entries.set(id, current);
  history.replaceState({ id }, '');
  if (!isSamePage) scrollTo(0, 0);
}
