// Folds and searches the tree of regions, from the list that tree.rs writes.
{
  const tree = document.getElementById("tree");
  const [body, search, status, list] = ["tbody", "input", "output", "pre"].map(tag => tree.querySelector(tag));
  const classes = [...tree.querySelectorAll("thead th")].slice(1).map(header => header.className);
  const total = body.lastElementChild, most = Number(tree.dataset.most), path = [];
  const rows = list.textContent.split("\n").slice(0, -1).map(line => {
    const [level, flags, kind, name] = line.split("\t", 4), depth = Number(level), parent = path[depth - 1];
    if (parent) Object.assign(parent, { hasChildren: true, isOpen: parent.isOpen || flags.includes("s") });
    return path[depth] = { line, depth, kind, name, parent, isMore: flags.includes("m"), isOpen: false };
  });

  // A closed row hides its children, and a closed "(N more)" its later siblings too.
  const unfolded = () => {
    let hiddenFrom = Infinity;
    return rows.filter(row => {
      if (row.depth >= hiddenFrom) return false;
      hiddenFrom = row.isOpen ? Infinity : row.depth + !row.isMore;
      return !(row.isMore && row.isOpen);
    });
  };

  // The matches, with what is around them, and what is inside them unless that is too much to draw.
  const around = matches => {
    const above = new Set(), inside = new Set(matches);
    for (let row of matches) for (; row && !above.has(row); row = row.parent) above.add(row);
    for (const row of rows) if (!row.isMore && inside.has(row.parent)) inside.add(row);
    return rows.filter(row => above.has(row) || (above.size + inside.size <= most && inside.has(row)));
  };

  const draw = focused => {
    const text = search.value.toLowerCase();
    const matches = new Set(text ? rows.filter(row => !row.isMore && row.name.toLowerCase().includes(text)) : []);
    const shown = text ? around(matches) : unfolded();
    const found = text && `${matches.size.toLocaleString("en")} found`;
    status.value = [found, shown.length > most && `only the first ${most.toLocaleString("en")} lines are drawn`].filter(Boolean).join("; ");
    body.replaceChildren();
    for (const row of shown.slice(0, most)) {
      const line = body.appendChild(document.createElement("tr")), head = line.appendChild(document.createElement("th"));
      const folds = !text && (row.hasChildren || row.isMore);
      const name = head.appendChild(document.createElement(folds ? "button" : matches.has(row) ? "mark" : "span"));
      line.className = row.kind;
      head.style.setProperty("--depth", row.depth);
      name.textContent = row.name;
      if (folds) {
        name.setAttribute("aria-expanded", row.isOpen);
        name.onclick = () => { row.isOpen = !row.isOpen; draw(row); };
        if (row === focused) queueMicrotask(() => name.focus({ preventScroll: true }));
      }
      row.line.split("\t").slice(4).forEach((value, at) => {
        const cell = Object.assign(line.insertCell(), { className: classes[at] });
        if (classes[at] === "bar") cell.style.setProperty("--part", value || 0);
        else cell.textContent = value;
      });
    }
    if (!text) body.append(total);
  };

  search.hidden = false;
  search.oninput = () => draw();
  draw();
}
