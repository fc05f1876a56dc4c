/** Makes any text one word for a POSIX shell. */
export const singleQuote = (text: string): string => `'${text.replaceAll("'", String.raw`'\''`)}'`;
