// Node search in the report, backed by the compressed index that the file embeds.

const MAX_MATCHES = 20;
const OTHER_STREAM_ID = "-1";

async function decodeNodeIndex(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const lines = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
  const nodeIndex = { spells: new Map(), communities: {}, times: {} };
  for (const chunk of lines.trim().split("\n").map((line) => JSON.parse(line))) {
    chunk.names.forEach((name, index) => nodeIndex.spells.set(name, chunk.spells[index]));
    Object.assign(nodeIndex.communities, chunk.communities);
    Object.assign(nodeIndex.times, chunk.times);
  }
  return nodeIndex;
}

// Return the names that contain `text`: the exact match, then prefix matches, then the others.
function findMatches(names, text) {
  const [query, ranks] = [text.toLowerCase(), [[], [], []]];
  for (const name of names) {
    const offset = name.toLowerCase().indexOf(query);
    if (offset >= 0) ranks[name === text ? 0 : offset === 0 ? 1 : 2].push(name);
  }
  return ranks.flat();
}

function highlightPath(spells) {
  for (const figure of document.querySelectorAll("figure:has([data-at])")) {
    const blocks = [...figure.querySelectorAll("[data-at]")];
    const getStreamId = (block) => block.parentNode.dataset.communities;
    const drawnStreamIds = new Set(blocks.map(getStreamId));
    const intervals = spells.map(([community, ...span]) => [drawnStreamIds.has(`${community}`) ? `${community}` : OTHER_STREAM_ID, ...span]);
    for (const block of blocks) {
      const step = Number(block.dataset.at);
      const containsBlock = ([stream, first, last]) => stream === getStreamId(block) && first <= step && step <= last;
      block.classList.toggle("visited", intervals.some(containsBlock));
    }
  }
}

function initNodeSearch(section) {
  const [input, output, matches, nodeHistory] = ["input", "output", "#matches", "#node-history"].map((selector) => section.querySelector(selector));
  let indexPromise;
  const loadIndex = () =>
    (indexPromise ??= decodeNodeIndex(section.querySelector("#directory").textContent)).catch((error) => {
      output.textContent = "This browser cannot unpack the names. Try a newer one.";
      throw error;
    });

  function createSpellRow({ communities, times }, [community, ...span]) {
    const row = section.querySelector("template").content.firstElementChild.cloneNode(true);
    const [label, color] = communities[community];
    row.dataset.communities = community;
    row.querySelector("rect").setAttribute("fill", color);
    row.querySelector("a").textContent = label;
    if (document.getElementById(`community-${community}`)) row.querySelector("a").href = `#community-${community}`;
    row.querySelector("small").textContent = `#${community}`;
    span.forEach((step, end) => (row.cells[end + 1].textContent = `step ${step}${times[step] && `, ${times[step]}`}`));
    return row;
  }

  function clearResults() {
    nodeHistory.hidden = true;
    output.textContent = "";
    matches.replaceChildren();
    highlightPath([]);
  }

  async function showMatches() {
    const nodeIndex = await loadIndex();
    const text = input.value.trim();
    clearResults();
    if (!text) return;
    const names = findMatches(nodeIndex.spells.keys(), text);
    for (const name of names.slice(0, MAX_MATCHES)) {
      matches.append(Object.assign(document.createElement("a"), { textContent: name, href: `#node=${encodeURIComponent(name)}` }));
    }
    if (!names.length) output.textContent = "No node in this file matches.";
    if (names.length > MAX_MATCHES) output.textContent = `The first ${MAX_MATCHES} of ${names.length.toLocaleString("en")} matches:`;
  }

  async function showNodeHistory() {
    const name = new URLSearchParams(location.hash.slice(1)).get("node");
    if (name === null) return;
    const nodeIndex = await loadIndex();
    const spells = nodeIndex.spells.get(name);
    clearResults();
    input.value = name;
    section.scrollIntoView();
    if (!spells?.length) {
      output.textContent = `${name} ${spells ? "was never in a community" : "is not in this file"}.`;
      return;
    }
    nodeHistory.querySelector("h2 span").textContent = name;
    nodeHistory.querySelector("tbody").replaceChildren(...spells.map((spell) => createSpellRow(nodeIndex, spell)));
    nodeHistory.hidden = false;
    highlightPath(spells);
  }

  input.addEventListener("input", showMatches);
  input.form.addEventListener("submit", async (event) => {
    event.preventDefault();
    await showMatches();
    matches.firstChild?.click();
  });
  window.addEventListener("hashchange", showNodeHistory);
  // Clicking a link to the current URL fires no hashchange event.
  document.addEventListener("click", (event) => event.target.closest("a")?.getAttribute("href") === location.hash && showNodeHistory());
  section.hidden = false;
  showNodeHistory();
}

document.querySelectorAll("#lookup").forEach(initNodeSearch);
