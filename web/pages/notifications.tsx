import { Heading } from '../ui/heading.tsx';

export const NotificationsPage = () => <Heading title="Notifications" />;
