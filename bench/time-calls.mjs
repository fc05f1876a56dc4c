// Makes some streamed calls, one after another, and prints the median time in milliseconds.
const { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY, SLUICE_MODEL } = process.env;
const times = [];
for (let call = 0; call < Number(process.argv[2]); call++) {
  const messages = [{ role: 'user', content: `Call ${call}` }];
  const body = JSON.stringify({
    model: SLUICE_MODEL,
    max_tokens: 1000,
    stream: true,
    system: 'word '.repeat(4000),
    messages,
  });
  const startedAt = performance.now();
  const response = await fetch(`${ANTHROPIC_BASE_URL}/v1/messages`, {
    method: 'POST',
    headers: { 'x-api-key': ANTHROPIC_API_KEY },
    body,
  });
  const text = await response.text();
  times.push(performance.now() - startedAt);
  if (!text.includes('message_stop')) throw new Error(`Call ${call} gave ${response.status}: ${text}`);
}
console.log(times.sort((a, b) => a - b)[times.length >> 1]);
