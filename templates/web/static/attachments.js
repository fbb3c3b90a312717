// A file that is picked, pasted or dropped is uploaded at once. The form then names it in a box that can be unticked.
import { call, request } from "./api.js";
import { $, $$, clearError, element, on, showError, when } from "./dom.js";
import { draftName } from "./drafts.js";

const LARGEST = 10_000_000; // as in gatekeeper/review/attachments.py
const unsent = new Map(); // each form's files, for when its page is drawn anew
const FORM = "form:has(.attached)";

async function draw(place, blob) {
  const picture = await createImageBitmap(blob, { resizeWidth: 144, resizeQuality: "high" }).catch(console.warn);
  if (!picture) return place.remove();
  const canvas = Object.assign(document.createElement("canvas"), { width: picture.width, height: picture.height });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  place.replaceChildren(canvas);
}

async function attach(form, file) {
  if (file.size > LARGEST) {
    const message = `${file.name} is larger than 10 MB, the limit for an attachment.`;
    return showError(form, { code: "too-large", message, next: "Attach the part of it that matters." });
  }
  const box = Object.assign(document.createElement("input"), { type: "checkbox", name: "attach", defaultChecked: true });
  const chip = element("label", "", box, element("span", "cut", file.name));
  if (file.type.startsWith("image/")) draw(box.insertAdjacentElement("afterend", element("span", "preview")), file);
  chip.ariaBusy = "true";
  box.setCustomValidity("This file is still on its way.");
  $(".attached", form).append(chip);
  unsent.set(draftName(form), $(".attached", form));
  const answer = await call(`/attachments?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
  if (answer.error) {
    chip.remove();
    return showError(form, answer.error);
  }
  box.value = answer.id;
  box.setCustomValidity("");
  chip.ariaBusy = null;
}

function attachAll(form, files) {
  clearError(form);
  for (const file of files) attach(form, file);
}

on("click", "[data-attach]", (_, { form }) => {
  const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  picker.onchange = () => attachAll(form, picker.files);
  picker.click();
});

on("paste", FORM, (event, form) => {
  const { files, types } = event.clipboardData;
  // A spreadsheet offers its cells as a picture too, and the text is what was meant.
  if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  attachAll(form, files);
});

// Anywhere on the page: a near miss would make the browser leave for the file.
const dropForm = (event) => event.dataTransfer.types.includes("Files") && ($(`dialog[open] ${FORM}`) ?? $("#composer"));
addEventListener("dragover", (event) => dropForm(event) && event.preventDefault());
addEventListener("drop", (event) => {
  const form = dropForm(event);
  if (!form) return;
  event.preventDefault();
  attachAll(form, event.dataTransfer.files);
});

when("page", () => $$(FORM).forEach((form) => $(".attached", form).replaceWith(unsent.get(draftName(form)) ?? $(".attached", form))));

const sending = new WeakMap(); // Stop sends none of them, and one that is pasted meanwhile stays
on("submit", FORM, ({ submitter }, form) => sending.set(form, submitter?.matches("[data-aside]") ? [] : $$(".attached label", form)));
when("posted", ({ form }) => sending.get(form)?.forEach((chip) => chip.remove()));
on("click", "form[data-version] [data-close]", (_, { form }) => $(".attached", form)?.replaceChildren());

async function fetchFile(button) {
  const response = await request(button.dataset.attachment).catch(console.warn);
  if (response?.ok) return response.blob();
  showError(button.parentElement, { code: "unreachable", message: `${button.dataset.name} could not be fetched.`, next: "Reload the page." });
}

on("click", "[data-attachment]", async (_, button) => {
  const blob = await fetchFile(button);
  if (!blob) return;
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: button.dataset.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
});

function drawPreviews() {
  for (const place of $$("[data-attachment] .preview:empty")) {
    place.append(document.createElement("canvas"));
    fetchFile(place.parentElement).then((blob) => blob && draw(place, blob));
  }
}
for (const type of ["page", "refreshed"]) when(type, drawPreviews);
