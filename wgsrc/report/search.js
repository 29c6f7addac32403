// The node search. Users' text only ever enters the page as text nodes.
{
  const MAX_RESULTS = 5;
  const root = document.currentScript.parentElement;
  const records = JSON.parse(root.querySelector("script[type='application/json']").textContent);
  const results = root.querySelector(".results");

  const createElement = (tag, className, ...children) => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };
  const createName = (text) => createElement("bdi", "name", text);

  const renderRecord = ([id, label, prediction, probability, reasons]) => {
    const summary = ["Node ", createName(id), " is predicted to be ", createName(prediction)];
    if (probability !== null) summary.push(`, with probability ${probability}`);
    if (label) summary.push(". Its label, hidden from the model, is ", createName(label));
    const items = reasons.map((reason) => createElement("li", "", createElement("bdi", "", reason)));
    return createElement(
      "div", "node", createElement("p", "", ...summary, "."), createElement("ul", "", ...items),
    );
  };

  root.querySelector("input").addEventListener("input", ({ target }) => {
    const query = target.value.trim().toLowerCase();
    const matches = query ? records.filter(([id]) => id.toLowerCase().includes(query)) : [];
    // An exact match is the shortest one.
    matches.sort(([first], [second]) => first.length - second.length || first.localeCompare(second));
    results.replaceChildren(...matches.slice(0, MAX_RESULTS).map(renderRecord));
    if (matches.length > MAX_RESULTS) {
      results.append(createElement("p", "", `${matches.length - MAX_RESULTS} more ids match.`));
    } else if (query && !matches.length) {
      results.append(createElement("p", "", "This page holds no such node."));
    }
  });
}
