import { call } from '../../api/http.ts';
import { Action } from '../../ui/action.tsx';

export function TryNow({ provider }: { provider: string }) {
  const probe = () => call('POST', `/v1/providers/${encodeURIComponent(provider)}/probe`);
  return <Action label="Try now" run={() => probe().then(() => `The next call will try ${provider} again`)} />;
}
