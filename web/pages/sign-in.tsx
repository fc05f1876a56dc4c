import './sign-in.css';
import { messageOf } from '../../src/jobs/text.ts';
import { signInError } from '../api/session.ts';
import { signInWithToken } from '../api/sign-in.ts';
import { useSignal } from '../lib/signal.ts';
import { Field } from '../ui/action.tsx';
import { Callout } from '../ui/callout.tsx';
import { Logo } from '../ui/logo.tsx';
import { Message } from '../ui/text.tsx';

function submit(form: HTMLFormElement): void {
  const token = new FormData(form).get('token') as string;
  signInError.set(undefined);
  signInWithToken(token.trim()).catch((error: unknown) => signInError.set(messageOf(error)));
}

export function SignInPage() {
  const errorMessage = useSignal(signInError);
  return (
    <main className="sign-in">
      <title>Sign in · Sluice</title>
      <Logo />
      <form className="card" onSubmit={(event) => (event.preventDefault(), submit(event.currentTarget))}>
        <h1>Sign in</h1>
        {errorMessage && (
          <Callout tone="amber" role="alert">
            <Message text={errorMessage} />
          </Callout>
        )}
        <p className="muted">
          Open the link that <code>sluice dashboard</code> prints, or paste what <code>sluice token</code> prints.
        </p>
        <Field name="API token">
          <input name="token" type="password" autoComplete="off" required autoFocus />
        </Field>
        <button type="submit" className="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
