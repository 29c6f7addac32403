// What CSS cannot do alone: fit tables and equations to the viewport, and close the sidebars.

const MIN_SENTENCE_LENGTH = 40; // characters
const MIN_SENTENCE_WIDTH = 100; // pixels
const MAX_SHORT_CELL_LENGTH = 22; // characters

function getContentWidth(element) {
  const style = getComputedStyle(element);
  return element.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
}

// The heading of each column, joined over all header rows.
function getColumnHeadings(table) {
  const headings = [];
  for (const row of table.tHead?.rows ?? []) {
    const cells = [...row.cells].flatMap((cell) => Array(cell.colSpan).fill(cell));
    cells.forEach((cell, column) => {
      headings[column] = `${headings[column] ?? ""} ${cell.textContent}`.trim();
    });
  }
  return headings;
}

// A stacked table has no header, so each cell shows its own heading.
function labelCells(table) {
  const headings = getColumnHeadings(table);
  const rows = [...table.querySelectorAll(":scope > tbody > tr")];
  headings.forEach((heading, column) => {
    // Counted from the right, since pandas leaves out row labels that repeat.
    const cells = rows.map((row) => [...row.cells].at(column - headings.length)).filter(Boolean);
    const isLong = cells.some((cell) => cell.textContent.length > MAX_SHORT_CELL_LENGTH);
    for (const cell of cells) {
      cell.dataset.label ??= heading;
      cell.classList.toggle("long", isLong);
    }
  });
}

function fitsContainer(table) {
  const isTooNarrow = (cell) =>
    cell.textContent.length > MIN_SENTENCE_LENGTH && cell.offsetWidth < MIN_SENTENCE_WIDTH;
  const isTooWide = table.offsetWidth > getContentWidth(table.parentElement) + 1;
  return !isTooWide && ![...table.querySelectorAll("td")].some(isTooNarrow);
}

// Stacking is the last resort, since it breaks up the columns.
function fitTable(table) {
  table.classList.remove("compact", "stacked");
  if (fitsContainer(table)) return;
  table.classList.add("compact");
  if (fitsContainer(table)) return;
  labelCells(table);
  table.classList.replace("compact", "stacked");
}

function fitEquation(equation) {
  equation.style.fontSize = "";
  const formula = equation.querySelector("mjx-math");
  const block = equation.closest("div, p, li, td");
  const numbered = equation.querySelector("mjx-container[width='full']");
  if (!formula || !block.clientWidth) return;
  const width = numbered ? parseFloat(getComputedStyle(numbered).minWidth) : formula.offsetWidth;
  const scale = getContentWidth(block) / width;
  if (scale < 1) {
    equation.style.fontSize = `${0.98 * scale}em`;
  }
}

function fitPage() {
  // A sortable table scrolls instead. This may run before sortable.js gives a tagged one its class.
  document.querySelectorAll("article table:not(.sortable, .tag_sortable *)").forEach(fitTable);
  document.querySelectorAll("article .math").forEach(fitEquation);
}

// A window resize event is not enough: a sidebar's transition also changes the content's width.
function observeContentWidth(content) {
  let width;
  const observer = new ResizeObserver(() => {
    if (content.clientWidth !== width) requestAnimationFrame(fitPage);
    width = content.clientWidth;
  });
  observer.observe(content);
}

// On a narrow screen the theme shows each sidebar as a modal dialog. A link within the page loads
// no new document, so the dialog would stay open over the link's target.
function closeDialogOnLinkClick(event) {
  event.target.closest("a[href]")?.closest("dialog")?.close();
}

document.addEventListener("DOMContentLoaded", () => {
  observeContentWidth(document.querySelector(".bd-article-container"));
});
window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  fitPage();
  document.documentElement.dataset.fitted = "true";
});
window.addEventListener("beforeprint", fitPage);
document.addEventListener("toggle", fitPage, { capture: true }); // A <details> element was opened.
document.addEventListener("click", closeDialogOnLinkClick);
