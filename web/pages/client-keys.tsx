import { Heading } from '../ui/heading.tsx';

export const ClientKeysPage = () => <Heading title="Client keys" />;
