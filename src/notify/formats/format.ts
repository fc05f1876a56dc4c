import type { Message } from '../message.ts';

export interface Endpoint {
  url: URL;
  secret: string | undefined;
}

/** A POST of JSON. */
export interface Request {
  url: URL;
  headers?: Record<string, string>;
  body: string;
}

export interface Refusal {
  error: string;
  /** Whether the receiver objects to this message, and might take the next. */
  isAboutMessage: boolean;
}

/** How one kind of service takes a message. */
export interface Format {
  /** Called for each try, because signatures hold the time. `now` is in milliseconds. */
  request(message: Message, endpoint: Endpoint, now: number): Request;
  /** Reads the body of a 2xx response, for a service that reports its failures there. */
  refusalIn?(body: string): Refusal | undefined;
  /** Says what is wrong with an endpoint, if this format can never use it. */
  problemWith?(endpoint: Endpoint): string | undefined;
}

export const plainText = ({ title, text }: Message): string => `Sluice: ${title}\n${text}`;
