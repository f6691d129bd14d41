// The explorer's client-side behavior. The server renders complete pages, and all writes go through the API.

const POLL_INTERVAL_MS = 600;

const getElement = (id) => document.getElementById(id);
const getFormEntries = (form) =>
  [...new FormData(form)].filter(([name, value]) => value !== "" || form.querySelector(`[name="${name}"][data-may-be-empty]`));

function setStatus(output, text, isError = false) {
  output.textContent = text;
  output.classList.toggle("error", isError);
}

async function postRequest(url, options) {
  const response = await fetch(url, { method: "POST", ...options }).catch(() => {
    throw new Error("The server cannot be reached. Is it still running?");
  });
  const result = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(result.error), { status: response.status });
  return result;
}

function postForm(url, form) {
  const body = JSON.stringify(Object.fromEntries(getFormEntries(form)));
  return postRequest(url, { body, headers: { "content-type": "application/json" } });
}

// Send a form's request, then navigate to the job or result that it started, or else reload the page.
async function submitForm(form, sendRequest) {
  const [button, output] = [form.querySelector("button"), form.querySelector("output")];
  button.disabled = true;
  setStatus(output, "Working…");
  try {
    const { job, network, analysis, notes, stored } = await sendRequest();
    if (stored || form.dataset.afterSubmit) sessionStorage.setItem("flash", (stored?.lines ?? notes).join("\n"));
    if (form.dataset.afterSubmit === "/") location.assign("/");
    else if (job) location.assign(`/jobs/${job}`);
    else if (job === null) location.assign(`/networks/${encodeURIComponent(network)}?${new URLSearchParams({ analysis })}`);
    else location.reload();
    setStatus(output, "");
  } catch (error) {
    setStatus(output, error.message, true);
  }
  button.disabled = false;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  submitForm(form, () => postForm(form.dataset.post, form));
});

// Show the outcome of the last request. A job page keeps the message for the result page that follows.
function showFlashMessage(output) {
  output.textContent = sessionStorage.getItem("flash");
  output.hidden = !output.textContent;
  if (!getElement("job-list")) sessionStorage.removeItem("flash");
}

function initUpload(fileInput) {
  let latestRequest;
  function uploadFiles(path, parameters = []) {
    const body = new FormData();
    for (const file of fileInput.files) body.append("files", file);
    return postRequest(`/api/v1/${path}?${new URLSearchParams([...getFormEntries(getElement("read-options")), ...parameters])}`, { body });
  }
  async function updatePreview() {
    if (!fileInput.files.length) return;
    getElement("preview-section").hidden = false;
    getElement("analysis-section").hidden = true;
    setStatus(getElement("preview"), "Reading…");
    const request = (latestRequest = uploadFiles("preview"));
    const { lines, message } = await request.catch((error) => error);
    if (request !== latestRequest) return;
    setStatus(getElement("preview"), lines?.join("\n") ?? message, !lines);
    getElement("analysis-section").hidden = !lines;
    if (!lines) getElement("read-options").closest("details").open = true;
  }
  async function runFiles(form) {
    try {
      return await uploadFiles("run", getFormEntries(form));
    } catch (error) {
      const [existingData] = error.message.split(" To add to it");
      if (error.status !== 409 || existingData === error.message) throw error;
      if (!confirm(`${existingData}\n\nReplace it with this upload? Earlier versions stay.`)) {
        throw new Error("Nothing was replaced. Add the file to that network, or give another name.");
      }
      return uploadFiles("run", [...getFormEntries(form), ["replace", "true"]]);
    }
  }
  async function addFiles(form, network) {
    const path = `networks/${encodeURIComponent(network)}`;
    const stored = await uploadFiles(`${path}/ingest/files`, [["append", "false"]]);
    return { ...(await postForm(`/api/v1/${path}/analyze`, form)), stored };
  }
  function selectDestination({ target }) {
    getElement("network-name").disabled = target.value !== "";
    getElement("analysis-settings").disabled = target.selectedOptions[0].dataset.analysed === "true";
  }
  fileInput.addEventListener("change", updatePreview);
  getElement("destination")?.addEventListener("change", selectDestination);
  getElement("read-options").addEventListener("change", updatePreview);
  getElement("analysis-form").addEventListener("submit", (event) => {
    event.preventDefault();
    const [form, network] = [event.target, getElement("destination")?.value];
    submitForm(form, () => (network ? addFiles(form, network) : runFiles(form)));
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name !== "drop") return;
      fileInput.files = event.dataTransfer.files;
      updatePreview();
    });
  }
}

async function pollJobs(currentHtml) {
  while (getElement("job-list").hasAttribute("data-refresh")) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    const page = await fetch(location.href).then((response) => response.text()).catch(() => "");
    const updatedList = new DOMParser().parseFromString(page, "text/html").getElementById("job-list");
    // Replace the list only if it changed, to preserve the keyboard focus.
    if (!updatedList || updatedList.innerHTML === currentHtml) continue;
    currentHtml = updatedList.innerHTML;
    const focusedTag = getElement("job-list").contains(document.activeElement) && document.activeElement.tagName;
    getElement("job-list").replaceWith(updatedList);
    if (focusedTag) updatedList.querySelector(focusedTag)?.focus();
  }
  const result = document.querySelector("[data-result]");
  if (result) location.replace(result.href);
}

function initDragZoom(timeline) {
  const bars = [...timeline.querySelectorAll("[data-step]")];
  const findBarIndex = (x) => Math.max(0, bars.findLastIndex((bar) => bar.getBoundingClientRect().left <= x));
  let startIndex = null;
  const getDragRange = (event) => [startIndex, findBarIndex(event.clientX)].sort((a, b) => a - b);
  timeline.addEventListener("dragstart", (event) => event.preventDefault());
  timeline.addEventListener("pointerdown", (event) => (startIndex = event.button ? null : findBarIndex(event.clientX)));
  document.addEventListener("pointermove", (event) => {
    if (startIndex === null) return;
    const [first, last] = getDragRange(event);
    bars.forEach((bar, index) => bar.classList.toggle("selected", first <= index && index <= last));
  });
  document.addEventListener("pointerup", (event) => {
    if (startIndex === null) return;
    const [first, last] = getDragRange(event);
    startIndex = null;
    if (first === last) return;
    const form = document.querySelector("form.zoom");
    form.elements.from_step.value = bars[first].dataset.step;
    form.elements.to_step.value = bars[last].dataset.step;
    form.submit();
  });
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.altKey || event.ctrlKey || event.metaKey) return;
  const selector = { ArrowLeft: "a[rel=prev]", ArrowRight: "a[rel=next]", "/": "input[type=search]" }[event.key];
  const target = selector && document.querySelector(selector);
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
});

window.navigation?.addEventListener("navigate", (event) => {
  if (event.downloadRequest === null && !event.hashChange) document.body.setAttribute("aria-busy", "true");
});
// A page restored from the back/forward cache may predate a sign-out, so reload it.
window.addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  document.body.hidden = true;
  location.reload();
});

showFlashMessage(getElement("flash"));
if (getElement("files")) initUpload(getElement("files"));
if (getElement("job-list")) pollJobs(getElement("job-list").innerHTML);
document.querySelectorAll("[data-zoomable]").forEach(initDragZoom);
