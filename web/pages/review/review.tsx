import { Heading } from '../../ui/heading.tsx';

export const ReviewPage = ({ id }: { id: string }) => <Heading title="Review" subtitle={id} />;
