// Figure interactions shared by the explorer and the report: community highlighting and SVG download.

function highlightCommunities(event) {
  const selectedIds = event.target.closest?.("[data-communities]")?.dataset.communities.split(" ");
  for (const element of document.querySelectorAll("figure [data-communities]")) {
    const elementIds = element.dataset.communities.split(" ");
    const isSelected = Boolean(selectedIds?.some((community) => elementIds.includes(community)));
    element.classList.toggle("highlighted", isSelected);
    element.classList.toggle("dimmed", Boolean(selectedIds) && !isSelected);
  }
}

function downloadSvg(figure) {
  const svg = figure.querySelector("svg").cloneNode(true);
  for (const link of svg.querySelectorAll("a")) link.removeAttribute("href");
  const blob = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(blob), download: `${figure.dataset.name}.svg` }).click();
}

document.addEventListener("pointerover", highlightCommunities);
document.addEventListener("focusin", highlightCommunities);
for (const button of document.querySelectorAll("figure .save")) {
  button.hidden = false;
  button.addEventListener("click", () => downloadSvg(button.closest("figure")));
}
