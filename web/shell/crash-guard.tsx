import { Component, type ReactNode } from 'react';
import { messageOf } from '../../src/jobs/text.ts';
import { Empty } from '../ui/load.tsx';

/** Keeps one page's fault from blanking the rest, as when the daemon is upgraded under an open tab. */
export class CrashGuard extends Component<{ children: ReactNode }, { fault?: string }> {
  override state: { fault?: string } = {};

  static getDerivedStateFromError = (error: unknown) => ({ fault: messageOf(error) });

  override render() {
    const { fault } = this.state;
    if (fault === undefined) return this.props.children;
    return <Empty title="This page could not be shown">Reload it, in case Sluice has been upgraded. ({fault})</Empty>;
  }
}
