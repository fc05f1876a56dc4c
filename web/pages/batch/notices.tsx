import { Callout } from '../../ui/callout.tsx';
import { Message } from '../../ui/text.tsx';

export const Warnings = ({ of }: { of: string[] }) =>
  of.map((warning, index) => (
    <Callout key={index} tone="amber">
      <Message text={warning} />
    </Callout>
  ));

export const ErrorAlert = ({ message }: { message: string | null | undefined }) =>
  message && (
    <Callout tone="red" role="alert">
      <Message text={message} />
    </Callout>
  );
