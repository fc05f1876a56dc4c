import { signal, storedSignal } from './signal.ts';

/** `light`, `dark`, or null to follow the system. */
export const theme = storedSignal('sluice.theme');
/** The one in force. A canvas must be drawn again when this changes. */
export const scheme = signal('light');

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

function apply(): void {
  const inForce = theme.get() ?? (prefersDark.matches ? 'dark' : 'light');
  document.documentElement.style.colorScheme = inForce;
  scheme.set(inForce);
}
apply();
theme.subscribe(apply);
prefersDark.addEventListener('change', apply);

/** A colour of styles/tokens.css, in a form that a canvas takes. */
export function colourOf(token: string): string {
  const probe = document.body.appendChild(document.createElement('i'));
  probe.style.color = `var(--${token})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
