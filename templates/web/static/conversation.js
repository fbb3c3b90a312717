// The transcript arrives as whole parts with fixed ids, so a part that comes twice changes nothing.
import { call } from "./api.js";
import { $, morph, morphChildren, on, parse, when } from "./dom.js";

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
  if (following) toEnd();
});

let offered = { models: {} };
let leaving;

function fill(select, names, fallback) {
  const chosen = select.value;
  select.replaceChildren(new Option(fallback, ""), ...names.map((name) => new Option(name, name)));
  select.value = names.includes(chosen) ? chosen : "";
  select.hidden = !names.length;
}

function fillEfforts({ model, effort }) {
  fill(effort, offered.models[model.value || offered.default_model] ?? [], "Effort (default)");
}

async function loadChoices(form) {
  const { agent, model } = form.elements;
  const [name, status] = [agent.value, $("#choices-status")];
  status.textContent = `Asking ${name} for its models…`;
  const answer = await call(`/choices?${new URLSearchParams({ agent: name })}`, { signal: leaving });
  if (!form.isConnected || agent.value !== name) return;
  status.classList.toggle("bad-text", Boolean(answer.error));
  status.textContent = answer.error ? `${answer.error.message} ${answer.error.next}` : "";
  if (answer.error) return;
  offered = answer;
  fill(model, Object.keys(offered.models), `${offered.default_model || "Model"} (default)`);
  fillEfforts(form.elements);
}

on("change", "#composer [name=agent]", (_, { form }) => {
  form.elements.model.value = form.elements.effort.value = "";
  loadChoices(form);
});
on("change", "#composer [name=model]", (_, { form }) => fillEfforts(form.elements));

when("page", (signal) => {
  leaving = signal;
  if ($("#transcript > *") && !location.hash && !history.state?.scroll) toEnd();
  if ($("#composer")) loadChoices($("#composer"));
});
when("posted", ({ form }) => form.id === "composer" && toEnd());
