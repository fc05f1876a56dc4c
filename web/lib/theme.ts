import { signal, storedSignal } from './signal.ts';

/** `light`, `dark`, or null to follow the system. */
export const theme = storedSignal('sluice.theme');
/** The colour scheme in effect. A canvas must be redrawn when it changes. */
export const scheme = signal('light');

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

function apply(): void {
  const effective = theme.get() ?? (prefersDark.matches ? 'dark' : 'light');
  document.documentElement.style.colorScheme = effective;
  scheme.set(effective);
}
apply();
theme.subscribe(apply);
prefersDark.addEventListener('change', apply);

/** Resolves a colour of styles/tokens.css to a value that a canvas accepts. */
export function colourOf(token: string): string {
  const probe = document.body.appendChild(document.createElement('i'));
  probe.style.color = `var(--${token})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
