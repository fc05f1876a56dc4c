/** Matches a placeholder of a `for_each` template. Group 1 is its name. */
export const PLACEHOLDER = /\{\{\s*(paths?|dir|stem|item\.[^\s{}]+)\s*\}\}/g;

export const hasPlaceholder = (text: string): boolean => text.search(PLACEHOLDER) >= 0;

/** The variables in which `for_each` passes a placeholder's value to a command, unless the value is a plain word. */
export const PLACEHOLDER_VARIABLE = /^SLUICE_(PATH|DIR|STEM|ITEM)(_\d+)?$/;
