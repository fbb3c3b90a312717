// Keeps what is typed into any form until it is sent or cancelled: for this tab, and for this person only.
import { $$, on, when } from "./dom.js";

const TYPED = "textarea, input:not([type]), input[type=number]";
const prefix = () => `draft ${JSON.stringify(document.body.dataset.user)} `;
const read = (name) => JSON.parse(sessionStorage.getItem(name));

// What a form is about: where it posts, and its hidden fields.
export function subjectOf(form) {
  const hidden = $$("input[type=hidden]", form).map((field) => field.value);
  return JSON.stringify([form.getAttribute("action"), ...hidden]);
}

// A form names its draft itself if the text should outlast a change of subject, such as a new revision.
export const draftName = (form) => prefix() + (form.dataset.draft ?? subjectOf(form));
const formsOf = (name) => $$("form[method=post]").filter((form) => draftName(form) === name);

// A draft is { action, fields }, with every field of its form.
export const draftOf = (form) => read(draftName(form));
export const listDrafts = () => Object.keys(sessionStorage).filter((name) => name.startsWith(prefix())).sort().map(read);
export const dropDraft = (form) => sessionStorage.removeItem(draftName(form));

function keepDraft(form) {
  if ($$(TYPED, form).every((field) => field.value === field.defaultValue)) return dropDraft(form);
  const draft = { action: form.getAttribute("action"), fields: Object.fromEntries(new FormData(form)) };
  sessionStorage.setItem(draftName(form), JSON.stringify(draft));
}

export function restoreDraft(form) {
  const draft = draftOf(form);
  for (const field of draft ? $$(TYPED, form) : []) {
    const text = draft.fields[field.name] ?? field.value;
    if (field.value !== text) field.value = text;
  }
}

// What was typed while the form was on its way stays. The page may have been drawn anew by now.
export function clearSent(form, sent) {
  for (const twin of new Set([form, ...formsOf(draftName(form))])) {
    for (const field of $$(TYPED, twin)) if (field.value === sent.get(field.name)) field.value = field.defaultValue;
    keepDraft(twin);
  }
}

on("input", "form[method=post]", (event, form) => event.target.matches(TYPED) && keepDraft(form));
for (const type of ["page", "refreshed"]) when(type, () => $$("form[method=post]").forEach(restoreDraft));

// Without the focus, the rest of a sentence would be taken for shortcuts.
when("redrawn", (field) => {
  if (!field?.form || !field.matches(TYPED)) return;
  const twin = formsOf(draftName(field.form))[0]?.elements[field.name];
  twin?.focus({ preventScroll: true });
  if (field.selectionStart !== null) twin?.setSelectionRange(field.selectionStart, field.selectionEnd);
});
