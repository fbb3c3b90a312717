// Follows the page's event stream. EventSource cannot send our key, so this reads the stream itself.
import { request } from "./api.js";
import { $, emit, when } from "./dom.js";
import { refresh } from "./pages.js";

const SILENCE_MS = 30000; // the server speaks at least every 10 seconds
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const visibility = () => new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));

async function* messages(response, heard) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let buffer = "";
  for (let part; !(part = await reader.read()).done; ) {
    heard();
    const blocks = (buffer + part.value).split("\n\n");
    buffer = blocks.pop();
    for (const block of blocks) {
      yield Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
    }
  }
}

// At most one refresh at a time, with a rest in proportion to what the last one cost the server.
function refresher(signal) {
  let [wanted, working] = [false, false];
  return async () => {
    wanted = true;
    if (working) return;
    for (working = true; wanted && !signal.aborted; ) {
      wanted = false;
      const began = performance.now();
      await refresh();
      await pause(Math.min(5000, Math.max(700, 4 * (performance.now() - began))));
    }
    working = false;
  };
}

async function follow(signal) {
  const { events = "/events", cursor } = $("main").dataset;
  const changed = refresher(signal);
  let [lastId, failures] = [cursor, 0];
  while (!signal.aborted) {
    // A browser has only six connections to a host, so tabs in the background give theirs up.
    if (document.hidden) {
      await visibility();
      continue;
    }
    const attempt = new AbortController();
    let watchdog;
    const heard = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => attempt.abort(), SILENCE_MS);
    };
    addEventListener("visibilitychange", () => attempt.abort(), { signal: attempt.signal });
    try {
      heard();
      const headers = { Accept: "text/event-stream", ...(lastId && { "Last-Event-ID": lastId }) };
      const response = await request(events, { headers, signal: AbortSignal.any([signal, attempt.signal]) });
      if (!response.ok) changed(); // the page itself will say what is wrong
      for await (const message of response.ok ? messages(response, heard) : []) {
        failures = 0;
        $("#offline").hidden = true;
        if (message.event === "changed") changed();
        else emit(message.event, JSON.parse(message.data));
        lastId = message.id ?? lastId;
      }
    } catch (cause) {
      if (!signal.aborted && !document.hidden) console.warn(cause);
    }
    clearTimeout(watchdog);
    attempt.abort();
    if (signal.aborted || document.hidden) continue;
    $("#offline").hidden = ++failures < 2;
    await pause(Math.min(3000, 200 * 2 ** failures));
  }
}

when("page", (signal) => $("main").dataset.still === undefined && follow(signal));
