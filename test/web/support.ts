import { afterAll, expect, onTestFinished, test } from 'vitest';
import { executablePath, launchChromium, NO_CHROMIUM } from './chromium.ts';
import { findOverflow } from './overflow.ts';

export const LONG_TIMEOUT = { timeout: 60_000 };
const PHONE = { width: 390, height: 844 };

// A file's tests share one window, because opening one takes a second. Each daemon has its own port, and so its own storage.
let context;

async function closeWindow() {
  await context?.browser().close();
  context = undefined;
}

/** Defines a test that receives `open`. It also fails if a page throws, violates its CSP or calls another host. */
export function browserTest(name, run) {
  // Test files share this module, so a hook at its top level would belong only to the first of them.
  afterAll(closeWindow);
  test(name, async ({ skip }) => {
    skip(!executablePath && !process.env.CI, NO_CHROMIUM);
    context ??= await openWindow();
    const problems = [];
    await run((url, options) => open(url, problems, options));
    expect(problems).toEqual([]);
  }, 180_000);
}

async function openWindow() {
  const opened = await (await launchChromium()).newContext({ viewport: { width: 1020, height: 600 } });
  opened.setDefaultTimeout(LONG_TIMEOUT.timeout);
  // An empty tab keeps it open between tests.
  await opened.newPage();
  return opened;
}

async function open(url, problems, { phone = false } = {}) {
  const page = await context.newPage();
  onTestFinished(() => page.close());
  page.on(
    'request',
    (request) => new URL(request.url()).origin === new URL(url).origin || problems.push(request.url()),
  );
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('dialog', (dialog) => problems.push(dialog.message()));
  // Chromium logs CSP violations as errors. It also logs failed requests, which the tests cause on purpose.
  page.on('console', (message) => {
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
      problems.push(message.text());
  });
  if (phone) await page.setViewportSize(PHONE);
  await page.goto(url);

  return Object.assign(page, {
    link: (name) => page.getByRole('link', { name, exact: true }),
    button: (name, within = page) => within.getByRole('button', { name, exact: true }),
    region: (name) => page.getByRole('region', { name, exact: true }),
    /** Waits for the text to be visible. */
    shows: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),
    /** Clicks this button in the open dialog, and waits for the dialog to close. */
    async answer(name) {
      await page.button(name, page.getByRole('dialog')).click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    },
    focused: () => page.evaluate(() => document.activeElement.textContent),
    /** Checks that nothing overflows or is cut off at a phone's size. The page then returns to the size that it had. */
    async fitsPhone() {
      const size = page.viewportSize();
      await page.setViewportSize(PHONE);
      await expect.poll(() => page.evaluate(findOverflow), { timeout: 15_000 }).toEqual([]);
      await page.setViewportSize(size);
    },
  });
}

export const signInLink = ({ url, server }) => `${url}/#code=${server.signInCode.code}`;

export const linkInBanner = (sluice) => /Dashboard: (\S+)/.exec(sluice.server.stdout())[1];
