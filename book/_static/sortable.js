// Makes a table sortable by its headings and filterable by a text box.
// It applies to a table with the class "sortable", or in a notebook cell with the tag "sortable".

(() => {
  const MISSING_VALUE = /^([-–—]|nan|none|<na>)?$/i;
  const LEADING_NUMBER = /^[<>≤≥]?\s*([-+]?\d*\.?\d+(e[-+]?\d+)?)/i;
  const collator = new Intl.Collator("en", { numeric: true });

  // Returns null for a missing value, the number that the text starts with, or else the text.
  function getSortKey(cell) {
    const text = cell.textContent.trim();
    if (MISSING_VALUE.test(text)) return null;
    const match = text.replaceAll("−", "-").replaceAll(",", "").match(LEADING_NUMBER);
    return match ? Number(match[1]) : text;
  }

  // Missing values come last in both directions.
  function compareKeys(left, right, sign) {
    if (left === null || right === null) return (left === null) - (right === null);
    const areNumbers = typeof left === "number" && typeof right === "number";
    return sign * (areNumbers ? left - right : collator.compare(left, right));
  }

  function sortRows(table, heading) {
    const isDescending = heading.ariaSort === "ascending";
    for (const other of table.tHead.querySelectorAll("[aria-sort]")) other.ariaSort = null;
    heading.ariaSort = isDescending ? "descending" : "ascending";
    const [body] = table.tBodies;
    const getKey = (row) => getSortKey(row.cells[heading.cellIndex]);
    const compareRows = (left, right) =>
      compareKeys(getKey(left), getKey(right), isDescending ? -1 : 1);
    body.append(...[...body.rows].sort(compareRows));
  }

  // pandas puts the name of an index in a header row of its own.
  function mergeIndexNameRow(head) {
    const nameRow = head.querySelector("tr:has(.index_name):not(:has(.col_heading))");
    if (!nameRow?.previousElementSibling) return;
    for (const name of nameRow.querySelectorAll(".index_name")) {
      nameRow.previousElementSibling.cells[name.cellIndex].textContent = name.textContent;
    }
    nameRow.remove();
  }

  function addSortButtons(table) {
    mergeIndexNameRow(table.tHead);
    for (const heading of table.tHead.lastElementChild.cells) {
      const button = document.createElement("button");
      button.type = "button";
      if (!heading.textContent.trim()) button.ariaLabel = "Row label";
      button.append(...heading.childNodes);
      heading.append(button);
      heading.addEventListener("click", () => sortRows(table, heading));
    }
  }

  // Shows the rows that contain every word of `query`, and returns a status message.
  function filterRows(table, query) {
    const words = query.toLowerCase().split(/\s+/);
    const rows = [...table.tBodies[0].rows];
    for (const row of rows) {
      const cellTexts = [...row.cells].map((cell) => cell.textContent);
      const text = cellTexts.join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    return `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  }

  function createFilter(table) {
    const filter = document.createElement("div");
    filter.className = "sortable-filter";
    filter.innerHTML = "<label>Filter <input type='text'></label> <output></output>";
    const [input, status] = filter.querySelectorAll("input, output");
    const applyFilter = () => (status.value = filterRows(table, input.value));
    input.addEventListener("input", applyFilter);
    applyFilter();
    return filter;
  }

  function makeSortable(table, index) {
    table.classList.add("sortable");
    addSortButtons(table);
    const viewport = document.createElement("div");
    viewport.className = "sortable-viewport";
    viewport.role = "region";
    viewport.ariaLabel = "Sortable table";
    viewport.tabIndex = 0; // So that the arrow keys scroll it.
    if (table.caption) {
      // Inside the viewport, the caption would be as wide as the table.
      const caption = document.createElement("p");
      caption.className = "sortable-caption";
      caption.id = `sortable-caption-${index}`;
      caption.append(...table.caption.childNodes);
      table.deleteCaption();
      table.setAttribute("aria-labelledby", caption.id);
      table.before(caption);
    }
    table.before(createFilter(table), viewport);
    viewport.append(table);
  }

  document.addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll("table.sortable, .tag_sortable table").forEach(makeSortable);
  });
})();
