// Lists the sections that hold every word typed, letter for letter, so that `--slice` and `guess=` are found.
const box = document.getElementById("search");
const results = document.getElementById("results");
const MOST_RESULTS = 30;

function relevance(section, words) {
  const title = section.title.toLowerCase();
  const text = section.text.toLowerCase();
  const counts = words.map((word) => 5 * title.includes(word) + Math.min(4, text.split(word).length - 1));
  return counts.includes(0) ? 0 : counts.reduce((sum, count) => sum + count, 0);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function result(section, word) {
  const start = Math.max(0, section.text.toLowerCase().indexOf(word) - 60);
  return element(
    "li",
    {},
    element("a", { href: `${box.dataset.root}/${section.url}` }, section.title),
    element("p", {}, `${start ? "…" : ""}${section.text.slice(start, start + 180)}…`),
  );
}

box.addEventListener("input", () => {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = SECTIONS.map((section) => [relevance(section, words), section])
    .filter(([score]) => score)
    .sort(([first], [second]) => second - first)
    .slice(0, MOST_RESULTS)
    .map(([, section]) => result(section, words[0]));
  results.replaceChildren(...(found.length ? found : [element("li", {}, "No section has all of these words.")]));
  results.hidden = !words.length;
});

document.addEventListener("click", (event) => {
  results.hidden = event.target !== box || !box.value.trim();
});
