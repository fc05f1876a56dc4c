import { expect, test } from 'vitest';
import { parseDays, parseMinutes, parseTimeOfDay, toCron } from '../../src/cli/options/times.ts';
import { timeSpan } from '../../src/client/format.ts';

const each = (table, read) => Object.fromEntries(Object.keys(table).map((text) => [text, read(text)]));

test('times of day are read as people type them', () => {
  const crons = {
    '03:00': '0 3 * * *',
    3: '0 3 * * *',
    '0330': '30 3 * * *',
    '3.30 P.M.': '30 15 * * *',
    '12am': '0 0 * * *',
    '12:15pm': '15 12 * * *',
    '24:00': '0 0 * * *',
    Noon: '0 12 * * *',
    '２３：５９': '59 23 * * *',
    '03:00:15': '15 0 3 * * *',
  };
  expect(each(crons, (text) => toCron(parseTimeOfDay(text)))).toEqual(crons);
  for (const text of ['', '25:00', '24:30', '3:60', '13pm', '0am', '3:5', '3.5', 'tonight'])
    expect(() => parseTimeOfDay(text), text).toThrow('such as 03:00');
});

test('a length of time needs its unit', () => {
  const minutes = { '4h': 240, '90 min': 90, '1.5 Hours': 90, '1h30': 90, '1:30': 90, '1d 2h and 30s': 1560.5 };
  expect(each(minutes, parseMinutes)).toEqual(minutes);
  for (const text of ['', '4', '0h', '-1h', '4 months', '500ms', '1,5h', '4h later'])
    expect(() => parseMinutes(text), text).toThrow('such as 4h');
});

test('days are names, lists and ranges, which may cross the weekend', () => {
  const days = {
    weekdays: '1,2,3,4,5',
    'Sat, Sun': '0,6',
    'Friday to Monday': '0,1,5,6',
    'tues and thurs': '2,4',
    'mondays,weekends': '0,1,6',
    'every day': '*',
  };
  expect(each(days, (text) => toCron(parseTimeOfDay('3'), parseDays(text)).split(' ')[4])).toEqual(days);
  for (const text of ['', 's', '1-5', 'mon-', 'mon-wed-fri']) expect(() => parseDays(text), text).toThrow('by name');
});

test('a length of time is shown in two units at most', () => {
  expect([0, 0.123, 59.6, 5400, 90_061].map(timeSpan)).toEqual(['0s', '0.12s', '1m', '1h 30m', '1d 1h']);
});
