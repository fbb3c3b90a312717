// Suggests agents, models and efforts for a ticket or a plan. An agent is asked only once one of its fields is used.
import { call } from "./api.js";
import { clearError, on, showError } from "./dom.js";

const suggest = (field, names) => field.list.replaceChildren(...names.map((name) => new Option(name)));

on("focusin", "[data-choices] input[list]", async (_, field) => {
  const { agent, model, effort } = field.form.elements;
  const [place, name] = [field.closest("[data-choices]"), agent.value];
  const answer = await call(field === agent ? "/agents" : `/choices?${new URLSearchParams({ agent: name })}`);
  if (!field.isConnected || (field !== agent && agent.value !== name)) return;
  if (answer.error) return showError(place, answer.error);
  clearError(place);
  if (field === agent) return suggest(agent, answer.agents);
  suggest(model, Object.keys(answer.models));
  suggest(effort, answer.models[model.value || answer.default_model] ?? []);
});
