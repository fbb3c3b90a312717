// The transcript arrives as whole parts with fixed ids, so a part that comes twice changes nothing.
import { call } from "./api.js";
import "./attachments.js";
import "./choices.js";
import { $, $$, hideRepeatedErrors, morph, morphChildren, on, parse, when } from "./dom.js";
import { restoreDraft } from "./drafts.js";

const atEnd = () => innerHeight + scrollY >= document.documentElement.scrollHeight - 120;
const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);

when("parts", (parts) => {
  const following = atEnd();
  for (const { id, parent, html } of parts) {
    const old = document.getElementById(id);
    if (!parent) morphChildren(old, parse(html));
    else if (!old) document.getElementById(parent).append(parse(html));
    else if (parent !== "transcript") morph(old, parse(html).firstElementChild);
  }
  $$("form.ask").forEach(restoreDraft);
  if (following) toEnd();
});

let offered = { models: {} };
let leaving;

function fill(select, names, fallback) {
  const chosen = select.value;
  select.replaceChildren(new Option(fallback, ""), ...names.map((name) => new Option(name, name)));
  select.value = names.includes(chosen) ? chosen : "";
}

function fillEfforts({ model, effort }) {
  const efforts = offered.models[model.value || offered.default_model] ?? [];
  fill(effort, efforts, `${offered.default_effort || "Effort"} (default)`);
  effort.hidden = !efforts.length && !offered.default_effort;
  $("#choices-status").textContent = model.value ? "" : (offered.warning ?? "");
}

async function loadChoices(form) {
  const { agent, model } = form.elements;
  const [name, status] = [agent.value, $("#choices-status")];
  delete status.dataset.error;
  status.hidden = false;
  offered = { models: {} };
  status.textContent = `Asking ${name} for its models…`;
  const answer = await call(`/choices?${new URLSearchParams({ agent: name, ticket: form.dataset.ticket })}`, { signal: leaving });
  if (!form.isConnected || agent.value !== name) return;
  status.classList.toggle("bad-text", Boolean(answer.error));
  if (answer.error) {
    status.textContent = `${answer.error.message} ${answer.error.next}`;
    status.dataset.error = answer.error.message;
    return hideRepeatedErrors();
  }
  offered = answer;
  fill(model, Object.keys(offered.models), `${offered.default_model || "Model"} (default)`);
  model.hidden = model.length === 1 && !offered.default_model;
  fillEfforts(form.elements);
}

on("change", "#composer [name=agent]", (_, { form }) => {
  fill(form.elements.model, [], "Model (default)");
  fill(form.elements.effort, [], "Effort (default)");
  loadChoices(form);
});
on("change", "#composer [name=model]", (_, { form }) => fillEfforts(form.elements));

when("page", (signal) => {
  leaving = signal;
  if ($("#transcript > *") && !location.hash && !history.state?.scroll) toEnd();
  if ($("#composer")) loadChoices($("#composer"));
});
when("posted", ({ form }) => form.id === "composer" && toEnd());
