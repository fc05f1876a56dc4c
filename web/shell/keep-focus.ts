/** Fields are left out, because focusing one opens a phone's keyboard. */
const FOCUSABLE = 'a[href], button:enabled, summary, [tabindex="0"]';

/** Where an element or one of its ancestors was. */
interface Place {
  parent: Element;
  index: number;
}

function placesOf(element: Element, root: Element): Place[] {
  const parent = element.parentElement;
  if (!parent || element === root) return [];
  return [{ parent, index: [...parent.children].indexOf(element) }, ...placesOf(parent, root)];
}

const controlsIn = (element: Element): HTMLElement[] =>
  [element, ...element.querySelectorAll(FOCUSABLE)].filter(
    (found): found is HTMLElement => found.matches(FOCUSABLE) && found.getClientRects().length > 0,
  );

/** The first control of what is now at that place or after it, or else of what is before it. */
function controlNear({ parent, index }: Place): HTMLElement | undefined {
  const siblings = [...parent.children];
  const nearestFirst = [...siblings.slice(index), ...siblings.slice(0, index).reverse()];
  return nearestFirst.map((sibling) => controlsIn(sibling)[0]).find(Boolean);
}

/**
 * When the focused element is removed, as an action or a live update does to a button or its row, moves the focus to
 * the nearest control within `root`. The browser would drop it. Returns a function that stops this.
 */
export function keepFocusIn(root: HTMLElement): () => void {
  let focused: Element | undefined;
  /** The last element within `root` that had the focus. While a dialog is open, this is the button that opened it. */
  let last: { element: HTMLElement; places: Place[] } = { element: root, places: [] };

  function remember(): void {
    const element = document.activeElement as HTMLElement;
    focused = element;
    if (root.contains(element)) last = { element, places: placesOf(element, root) };
  }

  const observer = new MutationObserver(() => {
    // Rows come and go, so the places of an element that stays are read again.
    if (last.element.isConnected) last.places = placesOf(last.element, root);
    if (!focused || focused.isConnected || document.activeElement !== document.body) return;
    const near = last.element.isConnected ? last.element : last.places.map(controlNear).find(Boolean);
    (near ?? root).focus({ preventScroll: true });
  });

  observer.observe(document.body, { childList: true, subtree: true });
  document.addEventListener('focusin', remember);
  return () => {
    observer.disconnect();
    document.removeEventListener('focusin', remember);
  };
}
