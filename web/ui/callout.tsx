import './callout.css';
import type { ComponentProps } from 'react';
import type { Tone } from '../lib/tones.ts';

/** Something that the reader should know before anything else. */
export const Callout = ({ tone, ...props }: { tone: Tone } & ComponentProps<'div'>) => (
  <div className="callout" data-tone={tone} {...props} />
);
