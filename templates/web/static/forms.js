// Posts forms, once each, and shows their errors in place.
import { key, post } from "./api.js";
import { $, $$, clearError, emit, hideRepeatedErrors, on, showError, toast, when } from "./dom.js";
import { clearSent, subjectOf } from "./drafts.js";
import { refresh, replaceAddress, visit } from "./pages.js";

// Safari ends a composition before its Enter arrives, but still gives that key the code 229.
export const composing = (event) => event.isComposing || event.keyCode === 229;

const REPEAT_MS = 2000;
let last;

// The same button of the same form, with nothing typed in between, is the same submission: until it has been
// answered, and for a moment after. The server acts on each only once (gatekeeper/web/submissions.py).
function submissionOf(form, action, button) {
  const what = JSON.stringify([subjectOf(form), action, button?.value]);
  if (last?.what !== what || last.until < performance.now()) {
    last = { what, key: crypto.getRandomValues(new Uint32Array(4)).join("-"), until: Infinity };
  }
  return last;
}
on("input", "form", () => (last = undefined));
// By the second click of a double click, another button may have moved under the pointer.
on("click", "form[method=post] button", (event) => event.detail > 1 && event.preventDefault());

async function submit(form, button) {
  const question = button?.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return;
  const aside = button?.dataset.aside !== undefined; // such as Stop, which does not send what is typed
  const unsent = "concludes" in form.dataset && !aside && $$(".comment-box textarea").find((field) => field.value.trim());
  if (unsent) {
    showError(unsent.form, { code: "not-added", message: "This comment is not added yet. Add it or cancel it first." });
    return unsent.focus();
  }
  form.ariaBusy = "true";
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const [sent, submission] = [new FormData(form, button), submissionOf(form, action, button)];
  const answer = await post(action, sent, { "Idempotency-Key": submission.key });
  if (!answer.go) form.ariaBusy = null;
  if (answer.error) {
    showError(form.isConnected ? (form.closest("[data-errors]") ?? form) : $("#health"), answer.error);
    return answer.error.code === "unreachable" || $("#signin") ? undefined : refresh();
  }
  clearError(form.closest("[data-errors]") ?? form);
  if (!aside) clearSent(form, sent);
  form.closest("dialog")?.close();
  form.closest("details.menu")?.removeAttribute("open");
  if (answer.key) key.set(answer.key);
  if (answer.signed_out) key.forget();
  emit("posted", { form, answer });
  if (answer.go) await visit(answer.go);
  else if (answer.key) await visit(location.href, { push: false });
  else await refresh();
  form.ariaBusy = null;
  submission.until = performance.now() + REPEAT_MS;
  if (answer.message) toast(answer.message);
}

const addressOf = (form) => {
  const filled = [...new FormData(form)].filter(([, value]) => value);
  return form.getAttribute("action") + (filled.length ? `?${new URLSearchParams(filled)}` : "");
};

on("submit", "form", (event, form) => {
  event.preventDefault();
  if (form.getAttribute("method") === "post") submit(form, event.submitter);
  else if (!("search" in form.dataset)) visit(addressOf(form));
});
on("change", "select[data-submit]", (_, select) => select.form.requestSubmit());

let typing;
on("input", "form[data-search]", (_, form) => {
  for (const tab of $$("#states a")) {
    const query = new URLSearchParams(tab.search);
    query.set("q", form.elements.q.value);
    tab.search = query;
  }
  clearTimeout(typing);
  typing = setTimeout(() => {
    if (!form.isConnected) return;
    replaceAddress(addressOf(form));
    refresh();
  }, 150);
});

on("keydown", "textarea", (event, field) => {
  if (event.key !== "Enter" || composing(event)) return;
  const touch = matchMedia("(pointer: coarse)").matches; // a phone's keyboard has no Shift+Enter
  if (event.ctrlKey || event.metaKey || ("enterSends" in field.dataset && !event.shiftKey && !touch)) {
    event.preventDefault();
    const button = $("[data-default]", field.form);
    if (button) field.form.requestSubmit(button);
  }
});

when("page", hideRepeatedErrors);
when("refreshed", () => {
  $$(".form-error[data-code=unreachable]").forEach((box) => box.remove());
  hideRepeatedErrors();
});

// An answer that must not vanish like a toast: a new secret, or what a change affects.
when("posted", ({ answer }) => {
  if (!answer.title) return;
  const dialog = $("#told");
  for (const part of $$("[data-part]", dialog)) part.textContent = answer[part.dataset.part] ?? "";
  dialog.showModal();
  dialog.addEventListener("close", () => dialog.open || ($("code", dialog).textContent = ""), { once: true });
});
