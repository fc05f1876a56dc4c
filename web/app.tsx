import { QueryClientProvider } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { Route, Switch } from 'wouter';
import { createCache, refetchOnEvents } from './api/cache.ts';
import { followEvents } from './api/events.ts';
import { session } from './api/session.ts';
import { useSignal } from './lib/signal.ts';
import { BatchPage } from './pages/batch/batch.tsx';
import { BatchesPage } from './pages/batches.tsx';
import { ClientKeysPage } from './pages/client-keys.tsx';
import { DeadLettersPage } from './pages/dead-letters.tsx';
import { JobPage } from './pages/job/job.tsx';
import { JobsPage } from './pages/jobs.tsx';
import { NotificationsPage } from './pages/notifications.tsx';
import { OverviewPage } from './pages/overview/overview.tsx';
import { ReviewPage } from './pages/review/review.tsx';
import { SchedulesPage } from './pages/schedules.tsx';
import { SignInPage } from './pages/sign-in.tsx';
import { Shell } from './shell/shell.tsx';

/** Signing in does not change the URL, so a shared link opens the page that it names. */
export const App = () => (useSignal(session) ? <Dashboard /> : <SignInPage />);

/** Owns the query cache, so signing out discards it. src/api/routes/dashboard.ts lists the same paths. */
function Dashboard() {
  const [cache] = useState(createCache);
  useEffect(() => refetchOnEvents(cache), [cache]);
  useEffect(followEvents, []);

  return (
    <QueryClientProvider client={cache}>
      <Shell>
        <Switch>
          <Route path="/batches" component={BatchesPage} />
          <Route path="/batches/:id">{({ id }) => <BatchPage id={id} />}</Route>
          <Route path="/batches/:id/review">{({ id }) => <ReviewPage id={id} />}</Route>
          <Route path="/jobs" component={JobsPage} />
          <Route path="/jobs/:id">{({ id }) => <JobPage id={id} />}</Route>
          <Route path="/dead-letters" component={DeadLettersPage} />
          <Route path="/schedules" component={SchedulesPage} />
          <Route path="/client-keys" component={ClientKeysPage} />
          <Route path="/notifications" component={NotificationsPage} />
          <Route component={OverviewPage} />
        </Switch>
      </Shell>
    </QueryClientProvider>
  );
}
