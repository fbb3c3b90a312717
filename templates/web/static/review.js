// Loads folded and uncolored files as they are needed, and walks their lines.
import { post, request } from "./api.js";
import { openBox, placeDrafts } from "./comments.js";
import { $, $$, clearError, morphChildren, on, parse, showError, when } from "./dom.js";
import { composing } from "./forms.js";

async function load(fold, { afresh = false } = {}) {
  const body = fold.matches("[data-source]") ? fold : $("[data-source]", fold);
  try {
    const { source } = body.dataset;
    const response = await request(source);
    const fresh = parse(await response.text());
    if (source !== body.dataset.source) return; // more was unfolded meanwhile
    if (!response.ok) throw new Error($("#failure .notice", fresh)?.textContent ?? response.statusText);
    const old = $("table", body);
    clearError(body);
    if (afresh) body.replaceChildren(fresh);
    else morphChildren(body, fresh);
    $$(".pictures img", body).forEach(describe);
    if (fold.matches("details.file")) placeDrafts();
    if (location.hash.startsWith(`#${fold.id}-`) && !old) {
      document.getElementById(location.hash.slice(1))?.scrollIntoView({ block: "center" });
    }
  } catch (cause) {
    const message = `This could not be loaded: ${cause.message}`;
    body.dataset.pending = "";
    showError(body, { code: "not-loaded", message, next: "Reload the page." });
  }
}

async function describe(image) {
  const said = await image.decode().then(
    () => `${image.naturalWidth} × ${image.naturalHeight}`,
    () => ((image.hidden = true), "not an image that this browser can draw"),
  );
  $(".measured", image.closest("figure")).textContent = `· ${said}`;
}

function loadOnce(fold) {
  const body = $("[data-pending]", fold);
  if (!body || !fold.open) return;
  delete body.dataset.pending;
  load(fold);
}

const nearScreen = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => loadOnce(entry.target)),
  { rootMargin: "600px" },
);
when("page", () => {
  nearScreen.disconnect();
  $$("[data-eager]").forEach(load);
  $$("details.file").forEach((file) => nearScreen.observe(file));
  // Far files are not laid out until they are near. This keeps their room, so that links land in the right place.
  for (const lines of $$("[data-rows]")) lines.style.containIntrinsicHeight = `auto ${lines.dataset.rows * 20}px`;
});
// Observing afresh reports where the file is now. Files that start open fire this event too.
on("toggle", "details.file", (_, file) => (nearScreen.unobserve(file), nearScreen.observe(file)));

// The address keeps what was unfolded, so that it stays when a comment has the file drawn again.
on("click", "[data-show]", async (_, button) => {
  const file = button.closest(".file");
  const lines = $(".lines", file);
  const [first] = button.dataset.show.split("-");
  lines.dataset.source += `&show=${button.dataset.show}`;
  await load(file, { afresh: true });
  const cell = $(`#${file.id}-${first} td[data-line]`);
  cell?.setAttribute("tabindex", -1);
  cell?.focus({ preventScroll: true });
});

function countViewed() {
  const viewed = $$(".file:has([data-viewed]:checked)").map((file) => `#${file.id}`);
  for (const link of $$(".files a")) link.classList.toggle("seen", viewed.includes(link.hash));
  $("#viewed-count")?.replaceChildren(viewed.length ? `· ${viewed.length} viewed` : "");
}
when("page", countViewed);

let marking = Promise.resolve(); // in turn, so that the last click is the one that is kept
on("change", "[data-viewed]", (_, box) => {
  const [file, { checked }, address] = [box.closest(".file"), box, new URL(box.dataset.viewed, location.href)];
  file.open = !checked;
  if (checked) file.scrollIntoView({ block: "nearest" });
  marking = marking.then(async () => {
    const { error } = await post(address.pathname, [...address.searchParams, ["viewed", checked ? "1" : ""]]);
    clearError($(".lines", file));
    if (error) {
      [box.checked, file.open] = [!checked, true];
      showError($(".lines", file), error);
    }
    countViewed();
  });
});

// Someone who comes back for what is new has read what stands above it.
when("page", () => !location.hash && !history.state?.scroll && $("#changes[data-since]")?.scrollIntoView());

// A log is read when it is opened, and again while its check runs.
on("toggle", "details.check", (_, check) => check.open && $("[data-source]", check) && load(check));
setInterval(() => $$("details.check.running[open]").forEach(load), 1000);
when("refreshed", () => {
  for (const check of $$("details.check[open]")) if ($("[data-source]", check)) load(check);
});

when("anchor", (id) => {
  const file = /^f\d+-/.test(id) && !document.getElementById(id) && document.getElementById(id.split("-")[0]);
  if (!file) return;
  file.open = true;
  file.scrollIntoView();
});

when("posted", ({ form }) => {
  const file = form.matches(".comment-box") && $$(".file").find((one) => one.dataset.path === form.elements.path.value);
  if (file) load(file);
});

// Arrow keys walk the lines of the focused file, and Enter comments. Tab would take thousands of presses.
on("keydown", "details.file", (event, file) => {
  if (composing(event) || event.target.matches("textarea, button")) return;
  if (event.key === "v" && !(event.ctrlKey || event.metaKey || event.altKey)) {
    $("summary", file).focus({ preventScroll: true });
    return $("[data-viewed]", file).click();
  }
  if (event.key === "Enter" && event.target.matches("td[data-line]")) {
    event.preventDefault();
    return openBox(event.target);
  }
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by || !file.open) return;
  const cells = $$("tr", file).flatMap((row) => $$("td[data-line]", row).slice(-1));
  const next = cells[cells.indexOf(event.target) + by];
  if (!next) return;
  event.preventDefault();
  next.tabIndex = -1;
  next.focus();
});
