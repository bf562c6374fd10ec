// What would keep a reader from reading the page, as a list of sentences.
() => {
  const article = document.querySelector("article"), faults = new Set();
  const all = selector => [...article.querySelectorAll(selector)].filter(element => element.checkVisibility());
  const around = element => (element ? [element, ...around(element.parentElement)] : []);
  const report = (fault, element) => faults.add(`${fault}: ${element.outerHTML.slice(0, 90)}`);

  if (document.documentElement.scrollWidth > innerWidth) faults.add("the page scrolls sideways");
  for (const element of all("table, img, pre, p, mjx-container")) {
    const inside = around(element).filter(outer => article.contains(outer));
    const scrolls = inside.some(outer => getComputedStyle(outer).overflowX === "auto");
    if (!scrolls && element.getBoundingClientRect().right > innerWidth) report("cut off", element);
  }

  for (const image of all("img")) {
    const drawn = parseFloat(image.style.width) || 480; // a figure of 5 inches, unless it says
    if (image.getBoundingClientRect().width < 0.7 * drawn) report("shrunk past reading", image);
    if (!image.naturalWidth || image.alt.endsWith(".png")) report("no picture, or no text for it", image);
  }

  for (const element of all("p, td")) {
    const prose = [...element.childNodes].filter(node => node.nodeType === Node.TEXT_NODE).map(node => node.data);
    if (/\{(glue|cite)|\*\*|\]\(|\bnan\b/.test(prose.join(" "))) report("raw markup", element);
  }
  all("mjx-merror, [data-mjx-error]").forEach(element => report("broken formula", element));

  // WCAG's contrast, against the nearest background that is mostly opaque.
  const channels = colour => colour.match(/[\d.]+/g).map(Number);
  const luminance = colour => {
    const [r, g, b] = channels(colour).map(value => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  for (const element of all("p, td, th, p a:not(.headerlink), pre, pre span, summary span")) {
    const grounds = around(element).map(outer => getComputedStyle(outer).backgroundColor);
    const ground = grounds.find(colour => (channels(colour)[3] ?? 1) > 0.5) ?? "rgb(255, 255, 255)";
    const ratio = luminance(getComputedStyle(element).color) / luminance(ground);
    if (element.textContent.trim() && Math.max(ratio, 1 / ratio) < 3) report("too faint", element);
  }
  return [...faults].slice(0, 5);
}
