// The entry point: dialogs, menus, the theme and the keyboard.
import "./conversation.js";
import "./live.js";
import "./review.js";
import { $, $$, clearError, on, toast, when } from "./dom.js";
import { draftOf, dropDraft, restoreDraft } from "./drafts.js";
import { composing } from "./forms.js";
import { start } from "./pages.js";

// An edit says which version it began from, so that it cannot overwrite a later one.
function beginEdit(form) {
  const seen = form.elements.seen ?? form.appendChild(document.createElement("input"));
  form.reset();
  restoreDraft(form);
  Object.assign(seen, { type: "hidden", name: "seen", value: draftOf(form)?.fields.seen ?? form.dataset.version });
  seen.dataset.local = "";
  clearError(form);
}

on("click", "[data-open]", (_, button) => {
  const dialog = document.getElementById(button.dataset.open);
  $$("form[data-version]", dialog).forEach(beginEdit);
  dialog.showModal();
});
on("click", "[data-close]", (_, button) => {
  if (button.form?.dataset.version) dropDraft(button.form);
  button.closest("dialog").close();
});
on("click", "body", (event) => {
  for (const menu of $$("details.menu[open]")) menu.open = menu.contains(event.target);
});

on("click", "[data-copy]", async (_, button) => {
  const source = $("code", button.parentElement);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return toast("Selected. Press Ctrl+C to copy it."); // plain HTTP has no clipboard
  await navigator.clipboard.writeText(source.textContent);
  toast("Copied.");
});

on("click", "#theme", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("theme", root.dataset.theme);
});

when("anchor", (id) => {
  const target = document.getElementById(id);
  if (!target) return;
  if (target.matches("details")) target.open = true;
  for (let fold = target; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  $(".targeted")?.classList.remove("targeted");
  target.classList.add("targeted");
  target.scrollIntoView({ block: target.matches("tr, td") ? "center" : "start" });
  ($("summary, textarea", target) ?? target).focus({ preventScroll: true });
});

function step(by) {
  const stops = $$("[data-stop]");
  const here = stops.findLastIndex((stop) => (stop.closest("details") ?? stop).contains(document.activeElement));
  const next = stops[Math.min(stops.length - 1, Math.max(0, here + by))];
  next?.focus({ preventScroll: true });
  next?.closest("details") ? next.parentElement.scrollIntoView() : next?.scrollIntoView({ block: "nearest" });
}

addEventListener("keydown", (event) => {
  if (composing(event) || event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  const typing = event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
  if (event.key === "Escape") {
    $$("details.menu[open]").forEach((menu) => (menu.open = false));
    return typing && event.target.blur();
  }
  if (typing) return;
  if (event.key === "j" || event.key === "k") return step(event.key === "j" ? 1 : -1);
  const target = $$("[data-key]").find((one) => one.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  target.matches("input, textarea") ? target.focus() : target.click();
});

start();
