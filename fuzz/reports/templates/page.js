const table = document.getElementById("findings");
const filter = document.getElementById("filter");
const choices = [...document.querySelectorAll("select")];
const findings = [...table.tBodies];

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const finding of findings) {
    const text = finding.textContent.toLowerCase();
    const chosen = choices.every(({ id, value }) => value === "" || finding.dataset[id] === value);
    finding.hidden = !chosen || !words.every((word) => text.includes(word));
  }
  const count = findings.filter((finding) => !finding.hidden).length;
  document.getElementById("shown").textContent = `${count} of ${findings.length} shown`;
}

function sortBy(header) {
  const ascending = header.ariaSort !== "ascending";
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = ascending ? "ascending" : "descending";
  const cell = (finding) => finding.rows[0].cells[header.cellIndex];
  const key = (finding) => cell(finding).dataset.order ?? cell(finding).textContent;
  const order = new Intl.Collator("en", { numeric: true });
  findings.sort((a, b) => order.compare(key(a), key(b)) * (ascending ? 1 : -1));
  table.append(...findings);
}

filter.addEventListener("input", applyFilter);
for (const choice of choices) choice.addEventListener("change", applyFilter);
for (const header of table.tHead.rows[0].cells) header.addEventListener("click", () => sortBy(header));
applyFilter();
