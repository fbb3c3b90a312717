// Boxes for comments on lines and files. Every unsent comment has one: at its place, or else in the side panel.
import { $, $$, element, on, when } from "./dom.js";
import { draftName, dropDraft, listDrafts, restoreDraft } from "./drafts.js";

const template = () => $("#comment-box");

function placeOf(target) {
  const { revision, since } = template().dataset;
  const { line = "", side = "new" } = target.dataset;
  // A line of the revision itself is the same line whatever it is compared with.
  return { revision, since: line && side === "new" ? "" : since, path: target.closest(".file").dataset.path, line, side };
}

function targetOf(place) {
  const file = $$("details.file[open]").find((one) => one.dataset.path === place.path);
  const targets = file ? $$(place.line ? `td[data-line="${Number(place.line)}"]` : "[data-comment]", file) : [];
  return targets.find((target) => Object.entries(placeOf(target)).every(([name, value]) => place[name] === value));
}

function boxFor(place) {
  const form = template().content.firstElementChild.cloneNode(true);
  for (const field of $$("input", form)) field.value = place[field.name];
  const what = place.line ? `${place.side === "old" ? "removed " : ""}line ${place.line}` : "the whole file";
  $(".about", form).textContent = `${place.path}, ${what}, in revision ${place.revision}`;
  form.elements.message.placeholder = `Comment on ${what}`;
  form.elements.message.ariaLabel = `Comment on this ${place.line ? "line" : "file"}`;
  restoreDraft(form);
  return $$(".comment-box").find((other) => draftName(other) === draftName(form)) ?? form;
}

function put(form, target) {
  const old = form.closest(".writing");
  let holder = element("div", "writing", form);
  if (!target) $("#unsent").append(holder);
  else if (target.matches("td")) {
    const cell = element("td", "", form);
    cell.colSpan = $$("col", target.closest("table")).length;
    target.closest("tr").after((holder = element("tr", "writing", cell)));
  } else target.closest("summary").after(holder);
  holder.dataset.local = "";
  old?.remove();
}

export function openBox(target) {
  if (!template()) return;
  const form = boxFor(placeOf(target));
  target.closest(".file").open = true;
  if (!form.closest(".file")) put(form, target);
  form.elements.message.focus();
}

export function placeDrafts() {
  const action = template()?.content.firstElementChild.getAttribute("action");
  for (const { fields } of listDrafts().filter((draft) => draft.action === action && draft.fields.path)) {
    const [form, target] = [boxFor(fields), targetOf(fields)];
    const isPlaced = form.closest(target ? ".file" : "#unsent");
    if (!isPlaced && !form.contains(document.activeElement)) put(form, target);
  }
}

when("page", placeDrafts);
on("toggle", "details.file", placeDrafts);
on("click", "td[data-line], [data-comment]", (event, target) => (event.preventDefault(), openBox(target)));
on("click", ".comment-box [data-cancel]", (_, { form }) => (dropDraft(form), form.closest(".writing").remove()));
when("posted", ({ form }) => form.matches(".comment-box") && !form.elements.message.value && form.closest(".writing").remove());
