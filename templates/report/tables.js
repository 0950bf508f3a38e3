// Sorting, search and paging. Only one page of rows is ever in the document, so any size stays quick.
const MOST_PRINTED = 100;
const collator = new Intl.Collator("en", { numeric: true });
const textOf = (cell) => (typeof cell === "string" ? cell : cell[0]);

function comparing(column, isNumber, sign) {
  if (!isNumber) return (a, b) => !a[column] - !b[column] || sign * collator.compare(a[column], b[column]);
  // A missing number is a bare string, and goes last whichever way the column is sorted.
  const missing = (row) => typeof row[column] === "string";
  return (a, b) => missing(a) - missing(b) || sign * (a[column][1] - b[column][1]) || 0;
}

function enliven(box) {
  const rows = JSON.parse(box.querySelector("script").textContent);
  const heads = [...box.querySelectorAll("th")];
  const turners = [...box.querySelectorAll("[data-turn]")];
  const [search, counter] = [box.querySelector("input"), box.querySelector("output")];
  const pageSize = Number(box.dataset.pageSize);
  let [found, first] = [rows, 0];

  function draw(size = pageSize) {
    const shown = found.slice(first, first + size);
    const body = document.createElement("tbody");
    for (const row of shown) {
      const line = body.insertRow();
      row.forEach((cell, column) => {
        Object.assign(line.insertCell(), { textContent: textOf(cell), className: heads[column].className });
      });
    }
    box.querySelector("tbody").replaceWith(body);
    if (!counter) return;
    const [from, to, all] = [first + 1, first + shown.length, found.length].map((n) => n.toLocaleString("en"));
    counter.textContent = found.length ? `${from}–${to} of ${all}` : "Nothing matches";
    turners[0].disabled = first === 0;
    turners[1].disabled = first + size >= found.length;
  }

  function filter() {
    const wanted = search?.value.trim().toLowerCase();
    const matches = (cell) => textOf(cell).toLowerCase().includes(wanted);
    [found, first] = [wanted ? rows.filter((row) => row.some(matches)) : rows, 0];
    draw();
  }

  heads.forEach((head, column) => {
    head.addEventListener("click", () => {
      const isNumber = head.className === "number";
      const before = head.getAttribute("aria-sort");
      const ascending = before ? before === "descending" : !isNumber;
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      rows.sort(comparing(column, isNumber, ascending ? 1 : -1));
      filter();
    });
  });
  for (const turner of turners) {
    turner.addEventListener("click", () => {
      first += pageSize * Number(turner.dataset.turn);
      draw();
    });
  }
  search?.addEventListener("input", filter);
  addEventListener("beforeprint", () => draw(found.length <= MOST_PRINTED ? MOST_PRINTED : pageSize));
  addEventListener("afterprint", () => draw());
  box.querySelectorAll("[hidden]").forEach((control) => (control.hidden = false));
  draw();
}

document.querySelectorAll(".table").forEach(enliven);
