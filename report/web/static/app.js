// Enhances pages that also work without it: live updates, filtering in place, tooltips, keyboard
// shortcuts and the theme switch. The server renders all content.

const root = document.documentElement;
const minPollInterval = 1000; // milliseconds

/** The request in progress, which a navigation aborts. @type {AbortController | null} */
let activeRequest = null;

/**
 * Makes target equal to source in place. Nodes with the same id or position are reused, so that focus,
 * scroll offsets, selected text, typed text, ticked boxes and open sections survive.
 * @param {Node} target
 * @param {Node} source
 */
function patchNode(target, source) {
  if (target.isEqualNode(source)) return;
  if (!(target instanceof Element && source instanceof Element)) {
    target.nodeValue = source.nodeValue;
    return;
  }
  for (const name of new Set([...target.getAttributeNames(), ...source.getAttributeNames()])) {
    const value = source.getAttribute(name);
    if (name === "open" || value === target.getAttribute(name)) continue;
    if (value === null) target.removeAttribute(name);
    else target.setAttribute(name, value);
  }
  /** @param {Node} node */
  const getID = (node) => (node instanceof Element ? node.getAttribute("id") : null);
  /** @type {ChildNode | null} */
  let cursor = target.firstChild;
  for (const child of Array.from(source.childNodes)) {
    /** @type {ChildNode | null} */
    let match = cursor;
    while (getID(child) && match && getID(match) !== getID(child)) match = match.nextSibling;
    if (match?.nodeName !== child.nodeName || getID(match) !== getID(child)) {
      target.insertBefore(child, cursor);
      continue;
    }
    while (match.previousSibling && cursor !== match) {
      if (match.previousSibling === cursor) cursor = match;
      match.previousSibling.remove();
    }
    cursor = match.nextSibling;
    patchNode(match, child);
  }
  while (cursor) {
    const next = cursor.nextSibling;
    cursor.remove();
    cursor = next;
  }
}

/**
 * Reads a page. If the server sends the head before the content, it shows the new counts at once.
 * @param {Response} response
 */
async function readPage(response) {
  const parser = new DOMParser();
  let html = "";
  let isHeadShown = false;
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk; (chunk = await reader?.read())?.value !== undefined; ) {
    html += chunk?.value;
    if (isHeadShown || !html.includes('<p id="pending"')) continue;
    isHeadShown = true;
    for (const part of parser.parseFromString(html, "text/html").querySelectorAll("#heading, #chips, #controls")) {
      const target = document.getElementById(part.id);
      if (target) patchNode(target, part);
    }
  }
  const page = parser.parseFromString(html, "text/html");
  page.getElementById("pending")?.remove();
  return page;
}

/**
 * Loads the current URL and patches the page. A poll transfers nothing if the database is unchanged.
 * @param {boolean} isPoll
 */
async function updatePage(isPoll) {
  if (document.readyState === "loading") window.stop(); // the content of the previous filter is pending
  activeRequest?.abort();
  const request = (activeRequest = new AbortController());
  if (!isPoll) root.ariaBusy = "true";
  try {
    const response = await fetch(location.href, {
      signal: request.signal,
      headers: isPoll ? { "If-None-Match": `"${document.body.dataset.revision}"` } : {},
    });
    root.toggleAttribute("data-offline", response.status === 403);
    if (response.headers.get("Content-Type")?.startsWith("text/html")) {
      const page = await readPage(response);
      document.title = page.title;
      patchNode(document.body, page.body);
    }
  } catch (error) {
    if (!request.signal.aborted) root.toggleAttribute("data-offline", error instanceof TypeError);
  } finally {
    if (activeRequest === request) activeRequest = root.ariaBusy = null;
  }
}

/** Polls forever. It waits four times as long as an update took, to leave the processors to the sweep. */
async function pollServer() {
  const startTime = performance.now();
  if (!document.hidden && !activeRequest && document.readyState !== "loading") await updatePage(true);
  setTimeout(pollServer, Math.max(minPollInterval, 4 * (performance.now() - startTime)));
}

/**
 * Applies the filter form without reloading the page.
 * @param {HTMLFormElement} form
 */
function submitFilter(form) {
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    // Only a checkbox or a hidden field has a meaningful empty value: NULL.
    if (value !== "" || !/^(where|x|y|by|.*\.m(in|ax))$/.test(name)) query.append(name, String(value));
  }
  if (location.search !== `?${query}`) history.pushState(null, "", `${location.pathname}?${query}`);
  void updatePage(false);
}

document.addEventListener("submit", (event) => {
  if (event.target instanceof HTMLFormElement && event.target.matches("#filter")) {
    event.preventDefault();
    submitFilter(event.target);
  }
});

document.addEventListener("change", ({ target }) => {
  const isControl = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  if (isControl && target.form?.matches("#filter") && target.name !== "where") submitFilter(target.form);
});

window.addEventListener("popstate", async () => {
  await updatePage(false);
  document.querySelector("form")?.reset();
});

const tooltip = root.appendChild(Object.assign(document.createElement("div"), { className: "tooltip", hidden: true }));

document.addEventListener("pointermove", (event) => {
  const region = event.target instanceof SVGElement && event.target.matches(".hover") ? event.target : null;
  tooltip.hidden = !region;
  if (!region) return;
  // Renaming the title element suppresses the browser's own, delayed tooltip.
  const description = document.createElementNS("http://www.w3.org/2000/svg", "desc");
  tooltip.textContent = description.textContent = region.textContent;
  if (region.querySelector("title")) region.replaceChildren(description);
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, root.clientWidth - tooltip.offsetWidth))}px`;
  tooltip.style.top = `${Math.min(event.clientY + 14, root.clientHeight - tooltip.offsetHeight)}px`;
});

document.addEventListener("scroll", () => (tooltip.hidden = true));

/** @param {number} offset 1 for the next table row that has a link, or -1 for the previous */
function focusRow(offset) {
  const links = [...document.querySelectorAll("tbody tr")].flatMap((row) => row.querySelector("a") ?? []);
  const index = links.findIndex((link) => link.closest("tr")?.contains(document.activeElement));
  links[Math.max(0, index + offset)]?.focus();
}

/** @type {Record<string, () => void>} */
const shortcuts = {
  "/": () => document.getElementById("where")?.focus(),
  j: () => focusRow(1),
  k: () => focusRow(-1),
  x: () => document.activeElement?.closest("tr")?.querySelector("input")?.click(),
  n: () => /** @type {HTMLElement | null} */ (document.querySelector("a[rel=next]"))?.click(),
  p: () => /** @type {HTMLElement | null} */ (document.querySelector("a[rel=prev]"))?.click(),
};

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target instanceof HTMLElement && target.matches("select, input:not([type=checkbox])")) {
    if (key === "Escape") target.blur();
  } else if (Object.hasOwn(shortcuts, key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    shortcuts[key]?.();
  }
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element && target.matches("#theme"))) return;
  const theme = root.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.setItem("theme", (root.dataset.theme = theme === "dark" ? "light" : "dark"));
});

// The token is now in a cookie. Removing it from the URL keeps it out of bookmarks and copied links.
const url = new URL(location.href);
url.searchParams.delete("token");
history.replaceState(null, "", url);
setTimeout(pollServer, minPollInterval);
root.dataset.theme = localStorage.getItem("theme") ?? "";
