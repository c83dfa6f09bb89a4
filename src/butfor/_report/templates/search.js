(() => {
  const byId = (id) => document.getElementById(id);
  const list = byId("cards");
  const pageSize = Number(list.dataset.pageSize);
  // Every card is markup that was escaped when the report was written.
  const cards = [...list.children].map((node) => ({
    html: node.tagName === "SCRIPT" ? node.textContent : node.outerHTML,
  }));
  const entities = { amp: "&", lt: "<", gt: ">", "#34": '"', "#39": "'", nbsp: " " };
  const textOf = (card) =>
    (card.text ??= card.html
      .replace(/<[^>]*>/g, " ")
      .replace(/&(amp|lt|gt|#34|#39|nbsp);/g, (_, name) => entities[name])
      .replace(/\s+/g, " ")
      .toLowerCase());
  let matches = cards;
  let shown = Math.min(pageSize, cards.length);

  function tell() {
    byId("shown").textContent = `Showing ${shown.toLocaleString("en")} of ${matches.length.toLocaleString("en")}.`;
    byId("more").hidden = byId("all").hidden = shown === matches.length;
  }

  function showMore(count) {
    const next = matches.slice(shown, shown + count);
    list.insertAdjacentHTML("beforeend", next.map((card) => card.html).join(""));
    shown += next.length;
    tell();
  }

  function search() {
    const phrase = byId("search").value.trim().replace(/\s+/g, " ").toLowerCase();
    const opening = `<article data-status="${byId("status").value}`;
    matches = cards.filter((card) => card.html.startsWith(opening) && textOf(card).includes(phrase));
    list.replaceChildren();
    shown = 0;
    showMore(pageSize);
  }

  byId("controls").hidden = false;
  byId("controls").addEventListener("input", search);
  byId("controls").addEventListener("submit", (event) => event.preventDefault());
  byId("more").addEventListener("click", () => showMore(pageSize));
  byId("all").addEventListener("click", () => showMore(Infinity));
  addEventListener("beforeprint", () => list.querySelectorAll("details").forEach((d) => (d.open = true)));
  tell();
})();
