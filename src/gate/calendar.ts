const MINUTE_MS = 60_000;

export interface Calendar {
  /** The date at `now`, such as 2027-01-31. */
  dayAt(now: number): string;
  /** When the next day begins. A day may have 23 or 25 hours, and need not begin at 00:00. */
  nextDayAt(now: number): number;
}

export function createCalendar(timeZone: string): Calendar {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short' });
  // Cached for each minute, because formatting is slow and runs on every call. Days begin on a whole minute.
  let known = { minute: Number.NaN, day: '' };

  function dayAt(now: number): string {
    const minute = Math.floor(now / MINUTE_MS);
    if (minute !== known.minute) known = { minute, day: format.format(now) };
    return known.day;
  }

  function nextDayAt(now: number): number {
    const today = dayAt(now);
    let [sameDay, laterDay] = [Math.floor(now / MINUTE_MS), Math.floor(now / MINUTE_MS) + 27 * 60];
    while (laterDay - sameDay > 1) {
      const middle = Math.floor((sameDay + laterDay) / 2);
      if (format.format(middle * MINUTE_MS) <= today) sameDay = middle;
      else laterDay = middle;
    }
    return laterDay * MINUTE_MS;
  }

  return { dayAt, nextDayAt };
}
