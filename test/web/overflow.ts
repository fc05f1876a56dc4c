/**
 * Runs in the page, and describes each visible text or control that reaches past the side of the window or of its
 * card, or is cut off without an ellipsis. Only code may scroll sideways.
 */
export function findOverflow() {
  const { clientWidth, scrollWidth } = document.documentElement;
  const found = scrollWidth > clientWidth ? [`The page is ${scrollWidth}px wide in a window of ${clientWidth}px`] : [];

  function check(element, { left, right, width }, isControl) {
    if (width === 0 || !element.checkVisibility() || element.closest('.visually-hidden, .skip, option')) return;
    const report = (where) => found.push(`${element.outerHTML.slice(0, 120)} reaches past ${where}`);
    for (let box = isControl ? element.parentElement : element; box; box = box.parentElement) {
      const { overflowX, textOverflow } = getComputedStyle(box);
      if (overflowX === 'visible' && !box.matches('.card, .callout, html')) continue;
      if (textOverflow === 'ellipsis' && !isControl) return;
      if (overflowX === 'auto' && element.closest('pre, code')) return;
      const edges = box.getBoundingClientRect();
      if (left < edges.left - 1 || right > edges.right + 1)
        return report(`<${box.localName} class="${box.className}">`);
    }
  }

  for (const control of document.querySelectorAll('button, .button, input, select, textarea'))
    check(control, control.getBoundingClientRect(), true);
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (texts.nextNode()) {
    range.selectNodeContents(texts.currentNode);
    // Spaces at the end of a wrapped line may hang over the edge, unseen.
    const hangs = getComputedStyle(texts.currentNode.parentElement).whiteSpace === 'pre-wrap';
    const measured = hangs ? texts.currentNode.parentElement : range;
    check(texts.currentNode.parentElement, measured.getBoundingClientRect(), false);
  }
  return found.slice(0, 10);
}
