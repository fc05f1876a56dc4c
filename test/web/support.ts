import { afterAll, expect, onTestFinished, test } from 'vitest';
import { executablePath, launchChromium, NO_CHROMIUM } from './chromium.ts';

export const PATIENTLY = { timeout: 60_000 };

// One window serves every test, because each costs a second. Each daemon has its own port, and so its own storage.
let context;
afterAll(() => context?.browser().close());

/** A test that is given `open`. Whatever else it checks, no page may throw, break its policy or call another host. */
export function browserTest(name, run) {
  test(name, async ({ skip }) => {
    skip(!executablePath && !process.env.CI, NO_CHROMIUM);
    context ??= await openWindow();
    const faults = [];
    await run((url) => open(url, faults));
    expect(faults).toEqual([]);
  }, 180_000);
}

async function openWindow() {
  const opened = await (await launchChromium()).newContext({ viewport: { width: 1020, height: 600 } });
  opened.setDefaultTimeout(PATIENTLY.timeout);
  // An empty tab keeps it open between tests.
  await opened.newPage();
  return opened;
}

async function open(url, faults) {
  const page = await context.newPage();
  onTestFinished(() => page.close());
  page.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(dialog.message()));
  // Chromium reports a breach of the policy as an error, as it does each refusal that the tests bring about.
  page.on('console', (message) => {
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
      faults.push(message.text());
  });
  await page.goto(url);

  return Object.assign(page, {
    link: (name) => page.getByRole('link', { name, exact: true }),
    button: (name, within = page) => within.getByRole('button', { name, exact: true }),
    region: (name) => page.getByRole('region', { name, exact: true }),
    /** Waits for the text to be visible. */
    shows: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),
    /** Gives this answer to the open dialog. */
    async answer(name) {
      await page.button(name, page.getByRole('dialog')).click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    },
    focused: () => page.evaluate(() => document.activeElement.textContent),
  });
}

export const linkInBanner = (sluice) => /Dashboard: (\S+)/.exec(sluice.server.stdout())[1];
