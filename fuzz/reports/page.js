const table = document.getElementById("findings");
const filter = document.getElementById("filter");
const verdict = document.getElementById("verdict");
const findings = [...table.tBodies];

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const finding of findings) {
    const text = finding.textContent.toLowerCase();
    const otherVerdict = verdict.value !== "" && finding.dataset.verdict !== verdict.value;
    finding.hidden = otherVerdict || !words.every((word) => text.includes(word));
  }
  const count = findings.filter((finding) => !finding.hidden).length;
  document.getElementById("shown").textContent = `${count} of ${findings.length} shown`;
}

function sortBy(header) {
  const ascending = header.ariaSort !== "ascending";
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = ascending ? "ascending" : "descending";
  const key = (finding) => finding.rows[0].cells[header.cellIndex].textContent;
  const order = new Intl.Collator("en", { numeric: true });
  findings.sort((a, b) => order.compare(key(a), key(b)) * (ascending ? 1 : -1));
  table.append(...findings);
}

filter.addEventListener("input", applyFilter);
verdict.addEventListener("change", applyFilter);
for (const header of table.tHead.rows[0].cells) header.addEventListener("click", () => sortBy(header));
applyFilter();
