// Folds and searches the tree of regions, from the list that tree.rs writes.
{
  const tree = document.getElementById("tree");
  const [body, search, status, list] = ["tbody", "input", "output", "pre"].map(tag => tree.querySelector(tag));
  const classes = [...tree.querySelectorAll("thead th")].slice(1).map(header => header.className);
  const total = body.lastElementChild, mostLines = Number(tree.dataset.most);
  // A search with no more matches than this unfolds them, and they stay in sight when it is cleared.
  const FEW_MATCHES = 20;
  let matches = new Set(), pinned = new Set();

  // A row is in sight if its parent is open, and so is `more`: the last "(N more)" among the siblings before it.
  const path = [];
  const rows = list.textContent.split("\n").slice(0, -1).map(line => {
    const [level, flags, kind, name] = line.split("\t", 4), depth = Number(level);
    const parent = path[depth - 1], before = path[depth], isMore = flags.includes("m");
    path.length = depth;
    if (parent) Object.assign(parent, { hasChildren: true, isOpen: parent.isOpen || flags.includes("s") });
    const more = before?.isMore ? before : before?.more, isIdle = kind === "faint" && !isMore;
    return path[depth] = { line, depth, kind, name, parent, isMore, more: isIdle ? null : more, isOpen: false };
  });

  // Whether the last of `parts` is in the row's name, and those before it in its ancestors'.
  const endsPath = (row, parts) => {
    const has = part => row.name.toLowerCase().includes(part);
    let left = parts.length - 1;
    if (row.kind === "faint" || !has(parts[left])) return false;
    while (left > 0 && (row = row.parent)) if (has(parts[left - 1])) left--;
    return left === 0;
  };

  const withAncestors = found => {
    const all = new Set();
    for (let row of found) for (; row && !all.has(row); row = row.parent) all.add(row);
    return all;
  };

  const pin = found => {
    pinned = withAncestors(found);
    for (const row of pinned) if (row.parent) row.parent.isOpen = true;
  };

  // While there is a search, only the matches, what leads to them and what is unfolded inside them.
  const inSight = isSearching => {
    const found = withAncestors(matches), unfolded = new Set();
    const isOpen = row => unfolded.has(row) && row.isOpen;
    return rows.filter(row => {
      const isReached = (row.parent ? isOpen(row.parent) : !isSearching) && (!row.more || isOpen(row.more) || pinned.has(row));
      if (isReached || matches.has(row)) unfolded.add(row);
      row.folds = unfolded.has(row) && (row.hasChildren || row.isMore);
      return unfolded.has(row) || found.has(row);
    });
  };

  const drawRow = row => {
    const line = Object.assign(body.insertRow(), { className: row.kind }), head = line.appendChild(document.createElement("th"));
    const name = head.appendChild(document.createElement(row.folds ? "button" : "span")), isFewer = row.isMore && row.isOpen;
    head.style.setProperty("--depth", row.depth);
    name.textContent = isFewer ? "(fewer)" : row.name;
    name.classList.toggle("match", matches.has(row));
    row.line.split("\t").slice(4).forEach((value, at) => {
      const cell = Object.assign(line.insertCell(), { className: classes[at] });
      if (!isFewer) cell[classes[at] === "bar" ? "style" : "textContent"] = value;
    });
    if (!row.folds) return;
    name.setAttribute("aria-expanded", row.isOpen);
    name.onclick = () => {
      if (matches.has(row)) pin([row]);
      row.isOpen = !row.isOpen;
      draw();
      row.button.focus({ preventScroll: true });
    };
    row.button = name;
  };

  const draw = () => {
    const isSearching = search.value.trim() !== "", shown = inSight(isSearching);
    status.value = isSearching ? `${matches.size.toLocaleString("en")} found` : "";
    body.replaceChildren();
    shown.slice(0, mostLines).forEach(drawRow);
    if (shown.length > mostLines) {
      const textContent = `${(shown.length - mostLines).toLocaleString("en")} more lines are not drawn. Fold some rows, or search.`;
      Object.assign(body.insertRow().insertCell(), { className: "missing", colSpan: classes.length + 1, textContent });
    }
    if (!isSearching) body.append(total);
  };

  search.oninput = () => {
    // A ">" may be part of a name, or stand between the names of a path.
    const text = search.value.trim().toLowerCase(), parts = text.split(/\s*>\s*/);
    matches = new Set(rows.filter(row => text && (endsPath(row, [text]) || endsPath(row, parts))));
    if (matches.size > 0 && matches.size <= FEW_MATCHES) {
      pin(matches);
      for (const row of matches) row.isOpen = true;
    }
    draw();
  };
  search.hidden = false;
  draw();
}
