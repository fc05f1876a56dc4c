import type { SluiceEvent } from '../jobs/job.ts';

/** One notification. It is stored until it is delivered, so its keys are fixed. */
export interface Message {
  /** The same on every retry. */
  id: string;
  /** The event, or a `digest` event that holds several. */
  event: SluiceEvent;
  /** One line that says what happened. */
  title: string;
  /** The details, and what to do. It may quote agents and providers, so each format must keep it plain text. */
  text: string;
  /** Whether work has stopped until a person acts. */
  needs_action: boolean;
}

export type Description = Pick<Message, 'title' | 'text' | 'needs_action'>;
