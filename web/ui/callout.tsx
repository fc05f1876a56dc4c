import './callout.css';
import type { ComponentProps } from 'react';
import type { Tone } from '../lib/status-styles.ts';

/** A highlighted notice. */
export const Callout = ({ tone, ...props }: { tone: Tone } & ComponentProps<'div'>) => (
  <div className="callout" data-tone={tone} {...props} />
);
