// Posts forms, shows their errors in place, and keeps drafts across a reload.
import { key, post } from "./api.js";
import { $, $$, clearError, emit, on, showError, toast, when } from "./dom.js";
import { refresh, replaceAddress, visit } from "./pages.js";

export const draftName = (field) => `draft ${field.dataset.draft}`;
// Safari ends a composition before its Enter arrives, but still gives that key the code 229.
export const composing = (event) => event.isComposing || event.keyCode === 229;

async function submit(form, button) {
  const question = button?.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return;
  const unposted = form.id === "decide" && $$("tr.writing textarea").find((field) => field.value.trim());
  if (unposted) {
    showError(unposted.form, { code: "not-added", message: "This comment is not added yet. Add it or cancel it first." });
    return unposted.focus();
  }
  form.ariaBusy = "true";
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const sent = new FormData(form, button);
  const answer = await post(action, sent);
  form.ariaBusy = null;
  if (answer.error) {
    showError(form.isConnected ? (form.closest("[data-errors]") ?? form) : $("#health"), answer.error);
    return answer.error.code === "unreachable" || $("#signin") ? undefined : refresh();
  }
  clearError(form.closest("[data-errors]") ?? form);
  // A button such as Stop shares the form without sending what is typed in it.
  for (const field of button?.dataset.aside === undefined ? $$("[data-draft]", form) : []) {
    if (field.value !== sent.get(field.name)) continue; // they have typed on meanwhile
    sessionStorage.removeItem(draftName(field));
    field.value = field.defaultValue;
  }
  if ("reset" in form.dataset) form.reset();
  form.closest("dialog")?.close();
  form.closest("details.menu")?.removeAttribute("open");
  if (answer.key) key.set(answer.key);
  if (answer.signed_out) key.forget();
  emit("posted", { form, answer });
  if (answer.go) await visit(answer.go);
  else if (answer.key) await visit(location.href, { push: false });
  else await refresh();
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

on("input", "[data-draft]", (_, field) => sessionStorage.setItem(draftName(field), field.value));
export function restoreDrafts(within = document) {
  for (const field of $$("[data-draft]", within)) {
    field.value = sessionStorage.getItem(draftName(field)) ?? field.value;
  }
}
when("page", () => restoreDrafts());
when("refreshed", () => $$(".form-error[data-code=unreachable]").forEach((box) => box.remove()));

when("posted", ({ answer }) => {
  if (!answer.secret) return;
  $("#secret code").textContent = answer.secret;
  $("#secret [data-owner]").textContent = answer.owner;
  $("#secret").showModal();
  $("#secret").addEventListener("close", () => ($("#secret code").textContent = ""), { once: true });
});
