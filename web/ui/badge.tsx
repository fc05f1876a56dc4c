import './badge.css';
import { STANDINGS, type Standing } from '../lib/tones.ts';

export const Badge = ({ standing, text }: { standing: Standing; text?: string }) => (
  <span className="badge dot" data-tone={STANDINGS[standing].tone}>
    {text ?? STANDINGS[standing].name}
  </span>
);
