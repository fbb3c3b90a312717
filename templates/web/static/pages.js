// Fetches pages with the key, and keeps their live regions fresh.
import { key, post, request } from "./api.js";
import { $, $$, emit, morph, on, showError, toast } from "./dom.js";

let leaving = new AbortController();
let shown = "";
let visits = 0;
let [refreshes, applied] = [0, 0];
const place = () => location.pathname + location.search;

async function fetchPage(url, signal) {
  const sent = key.get();
  const response = await request(url, { signal });
  if (response.status === 401 && key.get() === sent) key.forget();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!$("main", page)) throw new Error(page.body.textContent.slice(0, 300));
  return page;
}

export async function visit(url, { push = true, unasked = false } = {}) {
  const turn = ++visits;
  document.documentElement.classList.add("loading");
  try {
    const page = await fetchPage(url);
    if (turn !== visits || (unasked && $("dialog[open]"))) return;
    if (push) {
      history.replaceState({ scroll: scrollY }, "");
      history.pushState(null, "", url);
    }
    const focused = document.activeElement;
    show(page);
    if (!push) emit("redrawn", focused);
  } catch (cause) {
    const message = `The page could not be loaded: ${cause.message}`;
    showError($("main"), { code: "unreachable", message, next: "Check that gatekeeper serve is running." });
  } finally {
    if (turn === visits) document.documentElement.classList.remove("loading");
  }
}

function show(page) {
  leaving.abort();
  leaving = new AbortController();
  shown = place();
  document.title = page.title;
  document.body.replaceWith(page.body);
  if ($("#signin")) return askForToken();
  $("main").focus({ preventScroll: true });
  scrollTo(0, history.state?.scroll ?? 0);
  emit("page", leaving.signal);
  if (location.hash) emit("anchor", location.hash.slice(1));
}

export async function refresh() {
  const turn = ++refreshes;
  const { signal } = leaving;
  // A server that has gone is reported by the event stream, which also refreshes once it is back.
  const page = await fetchPage($("main").dataset.refresh || location.href, signal).catch(console.warn);
  if (!page || signal.aborted || turn < applied) return;
  applied = turn;
  if ($("#signin", page)) return show(page);
  // Some changes, such as a first revision, make it another page altogether. That waits for an open dialog.
  const shape = $("main", page).dataset.shape;
  if (shape !== undefined && shape !== $("main").dataset.shape && !$("dialog[open]")) {
    // A later visit cancels an earlier one, and this must not cancel the one that the user asked for.
    const isLeaving = document.documentElement.classList.contains("loading");
    return isLeaving ? undefined : visit(location.href, { push: false, unasked: true });
  }
  for (const fresh of $$("[data-live]", page)) {
    const old = document.getElementById(fresh.id);
    if (old) morph(old, fresh);
  }
  if ($("#failure", page)) $("#health").append($("#failure .notice", page));
  else document.title = page.title;
  emit("refreshed");
}

export function replaceAddress(url) {
  history.replaceState(history.state, "", url);
  shown = place();
}

function askForToken(error) {
  $("#signin").hidden = false;
  $("#signin input").focus();
  if (error) showError($("#signin form"), error);
}

export async function start() {
  history.scrollRestoration = "manual";
  let refusal;
  if (location.pathname === "/signin") {
    const token = location.hash.slice(1);
    history.replaceState(null, "", "/");
    const answer = token ? await post("/signin", { token }) : {};
    if (answer.key) key.set(answer.key);
    refusal = answer.error;
  }
  if (!key.get()) return askForToken(refusal);
  await visit(location.href, { push: false });
  if (refusal && $("#signin")) askForToken(refusal);
  else if (refusal) toast("That link is no longer valid. You are still signed in as before.");
}

on("click", "a[href]", (event, link) => {
  const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
  if (modified || link.target || link.origin !== location.origin) return;
  event.preventDefault();
  if (link.getAttribute("href").startsWith("#")) {
    replaceAddress(link.href);
    emit("anchor", link.hash.slice(1));
  } else visit(link.href);
});
document.addEventListener("close", refresh, true);
addEventListener("popstate", () => place() !== shown && visit(location.href, { push: false }));
addEventListener("pagehide", () => history.replaceState({ scroll: scrollY }, ""));
// Another tab signed in or out.
addEventListener("storage", (event) => event.key === "key" && visit(location.href, { push: false }));
