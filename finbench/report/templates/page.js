// The page reads without this. It sorts tables, and unfolds what a link or a printer needs.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const numeric = heading.classList.contains("n");
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      // What has no value goes last, either way.
      const [lacksA, lacksB] = [a, b].map((cell) => cell.classList.contains("none"));
      if (lacksA || lacksB) return lacksA - lacksB;
      const order = numeric
        ? a.dataset.value - b.dataset.value
        : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      return descending ? -order : order;
    });
    body.append(...rows);
  });
}

function unfold(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}
document.addEventListener("click", (event) => unfold(event.target.closest("a[href^='#']")?.hash ?? ""));
addEventListener("hashchange", () => unfold(location.hash));
unfold(location.hash);

let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details.more:not([open])")];
  for (const details of unfolded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of unfolded) details.open = false;
});
