import { Component, type ReactNode } from 'react';
import { messageOf } from '../../src/jobs/text.ts';
import { Empty } from '../ui/load.tsx';

/** Keeps a page's render error from blanking the whole app, as when the daemon is upgraded while a tab is open. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { message?: string }> {
  override state: { message?: string } = {};

  static getDerivedStateFromError = (error: unknown) => ({ message: messageOf(error) });

  override render() {
    const { message } = this.state;
    if (message === undefined) return this.props.children;
    return <Empty title="This page could not be shown">Reload it, in case Sluice has been upgraded. ({message})</Empty>;
  }
}
