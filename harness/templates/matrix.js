// Filters the rows and opens their evidence. It writes no markup, so text from a report stays text.

/**
 * @template {Element} T
 * @param {string} name
 * @param {new () => T} kind
 */
function control(name, kind) {
  const found = document.getElementById(`page:${name}`);
  if (!(found instanceof kind)) throw new Error(`the page has no ${name}`);
  return found;
}

const search = control("search", HTMLInputElement);
const differences = control("differences", HTMLInputElement);
const failOpens = control("fail-opens", HTMLInputElement);
const sections = [...document.querySelectorAll("tbody")];
const rows = sections.filter((section) => section.matches(".behaviour"));
const texts = new Map(rows.map((row) => [row, `${row.id} ${row.textContent}`.toLowerCase()]));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  let heading;
  for (const section of sections) {
    const text = texts.get(section);
    if (text === undefined) {
      heading = section;
      heading.hidden = true;
      continue;
    }
    section.hidden =
      (differences.checked && !("differs" in section.dataset)) ||
      (failOpens.checked && !("failsOpen" in section.dataset)) ||
      !words.every((word) => text.includes(word));
    if (heading && !section.hidden) heading.hidden = false;
  }
  const shown = rows.filter((row) => !row.hidden).length;
  control("count", HTMLOutputElement).value = `${shown} of ${rows.length} shown`;
  control("nothing", HTMLElement).hidden = shown > 0;
}

/** @param {Element} row */
function cellsOf(row) {
  return [...row.querySelectorAll("button")].filter((button) => button.matches(".cell:enabled"));
}

/**
 * Shows the evidence of one cell of a row, or of none.
 * @param {Element} row
 * @param {Element} [chosen]
 */
function open(row, chosen) {
  for (const cell of cellsOf(row)) {
    cell.ariaExpanded = String(cell === chosen);
    document.getElementById(cell.getAttribute("aria-controls") ?? "")?.toggleAttribute("hidden", cell !== chosen);
  }
}

/**
 * The cell that an arrow key leads to.
 * @param {HTMLTableSectionElement} row
 * @param {HTMLButtonElement} cell
 * @param {string} key
 */
function neighbour(row, cell, key) {
  const step = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
  if (key === "ArrowLeft" || key === "ArrowRight") return cellsOf(row)[cellsOf(row).indexOf(cell) + step];
  const shown = rows.filter((other) => !other.hidden);
  const next = shown[shown.indexOf(row) + step];
  const cells = next ? cellsOf(next) : [];
  return cells.find((other) => other.getBoundingClientRect().right > cell.getBoundingClientRect().left) ?? cells.at(-1);
}

/** @param {Element} button */
async function copy(button) {
  const command = button.previousElementSibling;
  if (!command) return;
  getSelection()?.selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
}

/** A link to a row wins over the filters that hide it. */
function followLink() {
  const row = rows.find(({ id }) => `#${id}` === location.hash);
  if (!row?.hidden) return;
  search.value = "";
  differences.checked = failOpens.checked = false;
  filter();
  row.scrollIntoView();
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  const row = button?.closest("tbody");
  if (!button || !row) return;
  if (button.matches(".copy")) void copy(button);
  else open(row, button.ariaExpanded === "true" ? undefined : button);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || !(target instanceof Element)) return;
  const row = target.closest("tbody");
  if (key === "/" && target !== search) {
    search.focus();
  } else if (row && key === "Escape") {
    cellsOf(row).find((cell) => cell.ariaExpanded === "true")?.focus();
    open(row);
  } else if (row && key.startsWith("Arrow") && target instanceof HTMLButtonElement && target.matches(".cell")) {
    neighbour(row, target, key)?.focus();
  } else {
    return;
  }
  event.preventDefault();
});

document.addEventListener("input", filter);
addEventListener("hashchange", followLink);
addEventListener("pageshow", filter);
filter();
